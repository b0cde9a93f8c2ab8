#!/bin/sh
# An agent that speaks the Agent Client Protocol. Its sessions are files in `sessions`, what it has
# been sent goes to `received`, and the words in the file `quirks` change how it behaves.
set -u
session=

has() { grep -qsw "$1" quirks; }
field() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }
receive() { IFS= read -r line && printf '%s\n' "$line" >>received; }
send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
result() { send "\"id\":$id,\"result\":$1"; }
refuse() { send "\"id\":$id,\"error\":{\"code\":$1,\"message\":\"$2\"}"; }
update() {
    send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"$session\",\"update\":{\"sessionUpdate\":\"$1\",$2}}"
}
chunk() { update "$1_chunk" "\"content\":{\"type\":\"text\",\"text\":\"$2\"}"; }
end_call() { update tool_call_update "\"toolCallId\":\"$1\",\"status\":\"$2\""; }

# Takes an id and a command.
ask() {
    send "\"id\":\"$1\",\"method\":\"session/request_permission\",\"params\":{\"sessionId\":\"$session\",
        \"toolCall\":{\"toolCallId\":\"$1\",\"title\":\"Shell\",\"kind\":\"execute\",\"rawInput\":{\"command\":\"$2\"}},
        \"options\":[{\"optionId\":\"always\",\"name\":\"Always\",\"kind\":\"allow_always\"},
        {\"optionId\":\"once\",\"name\":\"Once\",\"kind\":\"allow_once\"},
        {\"optionId\":\"no\",\"name\":\"No\",\"kind\":\"reject_once\"}]}" | tr -d '\n'
    echo
}

run_if_allowed() {
    receive
    if [ "$(field optionId)" = once ] && sh -c "$2" </dev/null >&2; then
        end_call "$1" completed
    else
        end_call "$1" failed
    fi
}

take_prompt() {
    prompt=$(field text)
    script=$(printf '%s\n' "$prompt" | sed 's/\(\\n\)*$//; s/.*\\n//; s/^User: //')
    words=${script#* }
    reply=$words
    reason=end_turn
    earlier="$(cat "sessions/$session")${prompt%"$script"*}"
    printf '%s\n' "$prompt" >>"sessions/$session"
    chunk agent_thought "let me "
    chunk agent_thought think
    if [ -e in-each-turn ]; then script=$(sh in-each-turn); words=${script#* }; fi
    case $script in
        recall*) case $earlier in *"$words"*) reply=found ;; *) reply=missing ;; esac ;;
        run*) ask a "$words"; run_if_allowed a "$words"; reply=over ;;
        both) ask a "touch a"; ask b "touch b"; run_if_allowed a "touch a"; run_if_allowed b "touch b" ;;
        impatient) ask a "touch late"; read -r _ <patience; end_call a failed; receive; read -r _ <patience ;;
        read) send '"id":9,"method":"fs/read_text_file","params":{}'; receive; reply=$(field message) ;;
        hold) receive; reason=cancelled ;;
        deaf) touch deaf; exec sleep 1000 ;;
        die) echo out of luck >&2; sleep 1000 & exit 4 ;;
        vanish) kill -9 $$ ;;
        fail) refuse -32603 "no credit"; return ;;
        refuse) reason=refusal ;;
    esac
    chunk agent_message "$reply"
    result "{\"stopReason\":\"$reason\",\"usage\":{\"inputTokens\":7,\"outputTokens\":3,\"totalTokens\":10}}"
}

replay() {
    while IFS= read -r old; do
        chunk user_message "$old"
        chunk agent_message "an old reply"
    done <"sessions/$session"
}

options='"configOptions":[{"id":"brain","category":"model","currentValue":"small","options":[{"value":"small"},{"value":"big"}]}]'
mkdir -p sessions
if has junk; then printf 'Welcome!\n{"not": "rpc"}\n\377\n\033]0;title\007'; fi
while receive; do
    id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    case $(field method) in
        initialize)
            if has forgetful; then loads=false; else loads=true; fi
            result "{\"protocolVersion\":1,\"agentCapabilities\":{\"loadSession\":$loads},\"authMethods\":[{\"id\":\"a\",\"name\":\"Run bot login\"}]}"
            ;;
        session/new)
            session=$(basename "$(mktemp sessions/sXXXXXX)")
            if has stranger; then refuse -32000 "Authentication required"; else result "{\"sessionId\":\"$session\",$options}"; fi
            ;;
        session/load)
            session=$(field sessionId)
            if has blank; then result '{}'
            elif has amnesic; then : >"sessions/$session"; result "{$options}"
            elif [ -e "sessions/$session" ]; then replay; result "{$options}"
            else refuse -32002 "Unknown session"; fi
            ;;
        session/set_config_option)
            if [ "$(field value)" = big ]; then result "{$options}"; else refuse -32602 "Invalid params"; fi
            ;;
        session/prompt) take_prompt ;;
    esac
done
if has clingy; then exec sleep 1000; fi
