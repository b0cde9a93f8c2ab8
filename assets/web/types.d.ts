// What the gateway sends, as far as the page reads it. docs/web-protocol.md has it all.

type Access = "device" | "observe" | "interact" | "manage";
type Topic = "activity" | "screen" | "diff" | "queue";
type Tab = "conversation" | "terminal" | "diff";

interface Grant {
  id: string;
  name: string | null;
  access: Access;
  session_id: string | null;
  expires: number | null;
}

interface Dialog {
  id: string;
  question: string;
  choices: string[];
  manual: number[];
  whole: boolean;
  permission: boolean;
  can_allow: boolean;
  can_deny: boolean;
}

interface Session {
  id: string;
  name: string;
  number: number;
  agent: string;
  detected_agent: string | null;
  shell: boolean;
  persona: string | null;
  ticket: string | null;
  project: string;
  dir: string;
  branch: string | null;
  branch_state: string | null;
  state: string;
  state_since: number;
  reason: string | null;
  dialog: Dialog | null;
  failed: boolean;
  activity: string | null;
  task: string | null;
  last_answer: string | null;
  contradiction: string | null;
  unseen: boolean;
  asleep: boolean;
  turns: number;
  queued: number;
  queue_pause_reason: string | null;
  exit_code: number | null;
  sandbox: string;
  worktree: boolean;
  headless: boolean;
  lines_added: number;
  lines_removed: number;
  watchers: string[];
}

interface OtherSession {
  id: string;
  name: string;
  agent: string;
  project: string;
  label: string;
  needs_you: boolean;
  reason: string | null;
  state_since: number;
}

interface OtherHost {
  name: string;
  url: string | null;
  unreachable: boolean;
  sessions: OtherSession[];
}

type Markup = string | { tag: string; href?: string; start?: number; children: Markup[] };

interface Entry {
  kind: string;
  position: number;
  text?: string;
  markup?: Markup[];
  tool?: string;
  subject?: string;
  call_id?: string;
  failed?: boolean;
}

interface Entries {
  conversation_id: string | null;
  from: number;
  entries: Entry[];
}

interface Run {
  text: string;
  columns?: number;
  fg?: number | string;
  bg?: number | string;
  attrs?: number;
  link?: string;
}

type Colors = Record<number, string | undefined>;

interface Frame {
  session: string;
  cols: number;
  rows: number;
  lines: Record<string, Run[]>;
  cursor: { col: number; row: number } | null;
  colors: Colors;
  scrollback_end: number;
}

interface ChangedFile {
  path: string;
  label: string;
  status: string;
  renamed_from: string | null;
  lines_added: number;
  lines_removed: number;
  binary: boolean;
  conflict: boolean;
  runs_later: boolean;
  version: string;
}

interface Queue {
  session: string;
  prompts: { id: string; text: string; sending: boolean }[];
  paused: string | null;
  obstacle: string | null;
}

type Keystroke = { key: string } | { text: string } | { paste: string };

/** What comes unasked, by its type. `status` is the page's own. */
interface Messages {
  status: object;
  welcome: { build: string; time: number; grant: Grant; colors: Colors };
  sessions: { reset: boolean; sessions: Session[]; removed: string[] };
  hosts: { hosts: OtherHost[] };
  activity: Entries & { session: string; reset: boolean };
  screen: Frame;
  diff: {
    session: string;
    files: ChangedFile[];
    count: number;
    lines_added: number;
    lines_removed: number;
  };
  queue: Queue;
  error: { code: string; message: string; session?: string };
}

interface Started {
  session: Session;
  warnings: string[];
}

/** The result of each request, by its type. */
interface Results {
  ping: object;
  subscribe: object;
  unsubscribe: object;
  send: object;
  cancel: object;
  resume: object;
  answer: object;
  keys: object;
  wake: object;
  stop: object;
  unpair: object;
  read_activity: Entries;
  read_scrollback: { lines: Run[][] };
  read_change: { text: string; truncated: boolean };
  choices: { projects: string[]; agents: { name: string; title: string }[]; sandbox: string };
  team: { personas: { name: string }[]; tickets: { id: string; title: string }[] };
  create: Started;
  restart: Started;
  commit: { message: string };
  merge: { message: string };
}

/** A part of the page. Its listeners end with the signal that it was made with. */
interface View {
  element: HTMLElement;
}

interface Window {
  trustedTypes?: {
    createPolicy(
      name: string,
      rules: { createScriptURL(url: string): string },
    ): { createScriptURL(url: string): string };
  };
}
