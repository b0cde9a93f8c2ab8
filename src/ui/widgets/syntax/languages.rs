//! What the lexer knows of each language.

use super::Token;

pub struct Language {
    /// Its names, the endings of its files, and whole names of files that have no ending.
    pub names: &'static str,
    pub line_comments: &'static [&'static str],
    /// Of two that begin alike, the longer comes first.
    pub enclosures: &'static [Enclosure],
    /// Single quotes hold one character, and have other uses too.
    pub has_characters: bool,
    pub keywords: &'static str,
    pub ignores_case: bool,
}

/// A string, or a comment with an end of its own.
pub struct Enclosure {
    pub start: &'static str,
    pub end: &'static str,
    pub token: Token,
    pub has_escapes: bool,
    pub spans_lines: bool,
}

const fn string(quote: &'static str) -> Enclosure {
    Enclosure {
        start: quote,
        end: quote,
        token: Token::String,
        has_escapes: true,
        spans_lines: false,
    }
}

const fn long_string(quote: &'static str) -> Enclosure {
    Enclosure { spans_lines: true, ..string(quote) }
}

const fn raw_string(start: &'static str, end: &'static str) -> Enclosure {
    Enclosure { start, end, token: Token::String, has_escapes: false, spans_lines: true }
}

const fn comment(start: &'static str, end: &'static str) -> Enclosure {
    Enclosure { token: Token::Comment, ..raw_string(start, end) }
}

const DOUBLE: Enclosure = string("\"");
const SINGLE: Enclosure = string("'");
const LITERAL: Enclosure = Enclosure { has_escapes: false, ..SINGLE };
const TRIPLE: Enclosure = long_string("\"\"\"");
const BLOCK: Enclosure = comment("/*", "*/");

const LIKE_C: Language = Language {
    names: "",
    line_comments: &["//"],
    enclosures: &[BLOCK, TRIPLE, DOUBLE],
    has_characters: true,
    keywords: "",
    ignores_case: false,
};

const LIKE_SHELL: Language = Language {
    line_comments: &["#"],
    enclosures: &[DOUBLE, LITERAL],
    has_characters: false,
    ..LIKE_C
};

pub const LANGUAGES: &[Language] = &[
    Language {
        names: "rust rs",
        enclosures: &[BLOCK, raw_string("r#\"", "\"#"), long_string("\"")],
        keywords: "as async await break const continue crate dyn else enum extern false fn for if \
                   impl in let loop match mod move mut pub ref return self Self static struct \
                   super trait true type unsafe use where while",
        ..LIKE_C
    },
    Language {
        names: "c h cpp c++ cc cxx hpp hh m mm",
        keywords: "auto bool break case catch char class const constexpr continue default define \
                   delete do double else endif enum extern false float for goto if ifdef ifndef \
                   include inline int long namespace new nullptr override private protected public \
                   return short signed sizeof static struct switch template this throw true try \
                   typedef typename union unsigned using virtual void volatile while",
        ..LIKE_C
    },
    Language {
        names: "go golang",
        enclosures: &[BLOCK, DOUBLE, raw_string("`", "`")],
        keywords: "break case chan const continue default defer else fallthrough false for func go \
                   goto if import interface map nil package range return select struct switch true \
                   type var",
        ..LIKE_C
    },
    Language {
        names: "java kotlin kt kts scala csharp cs",
        keywords: "abstract async await bool boolean break case catch class const continue def \
                   default do double else enum extends false final finally for foreach fun if \
                   implements import in instanceof int interface internal is long namespace new \
                   null object override package private protected public readonly record return \
                   sealed static super switch this throw throws true try using val var void when \
                   while",
        ..LIKE_C
    },
    Language {
        names: "swift",
        keywords: "as async await break case catch class continue default defer do else enum \
                   extension false for func guard if import in init is let nil private protocol \
                   public return self static struct switch throw throws true try var where while",
        ..LIKE_C
    },
    Language {
        names: "javascript js jsx mjs cjs typescript ts tsx mts cts",
        enclosures: &[BLOCK, DOUBLE, SINGLE, long_string("`")],
        keywords: "as async await break case catch class const continue default delete do else \
                   enum export extends false finally for from function if implements import in \
                   instanceof interface let new null of private public readonly return static \
                   super switch this throw true try type typeof undefined var void while yield",
        ..LIKE_C
    },
    Language {
        names: "php",
        enclosures: &[BLOCK, DOUBLE, SINGLE],
        keywords: "abstract as break case catch class const continue echo else elseif extends \
                   false final fn for foreach function if implements interface match namespace new \
                   null private protected public return static switch throw true try use while",
        ..LIKE_C
    },
    Language {
        names: "proto protobuf",
        keywords: "enum import map message oneof option optional package repeated reserved returns \
                   rpc service stream syntax",
        ..LIKE_C
    },
    Language { names: "json jsonc jsonl", keywords: "true false null", ..LIKE_C },
    Language {
        names: "css scss less",
        line_comments: &[],
        enclosures: &[BLOCK, DOUBLE, SINGLE],
        keywords: "import important keyframes media",
        ..LIKE_C
    },
    Language {
        names: "html htm xml svg vue svelte",
        line_comments: &[],
        enclosures: &[comment("<!--", "-->"), DOUBLE],
        ..LIKE_SHELL
    },
    Language {
        names: "python py pyi",
        enclosures: &[TRIPLE, long_string("'''"), DOUBLE, SINGLE],
        keywords: "and as assert async await break class continue def del elif else except False \
                   finally for from global if import in is lambda None nonlocal not or pass raise \
                   return True try while with yield",
        ..LIKE_SHELL
    },
    Language {
        names: "ruby rb rake gemfile rakefile",
        enclosures: &[DOUBLE, SINGLE],
        keywords: "and begin break case class def do else elsif end ensure false for if in module \
                   next nil not or raise require rescue return self super then true unless until \
                   when while yield",
        ..LIKE_SHELL
    },
    Language {
        names: "sh bash zsh shell bashrc envrc makefile mk",
        keywords: "case do done elif else esac exit export fi for function if in local return set \
                   then until while",
        ..LIKE_SHELL
    },
    Language {
        names: "dockerfile containerfile",
        keywords: "ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR",
        ..LIKE_SHELL
    },
    Language {
        names: "toml",
        enclosures: &[TRIPLE, raw_string("'''", "'''"), DOUBLE, LITERAL],
        keywords: "true false",
        ..LIKE_SHELL
    },
    Language { names: "yaml yml ini conf env tf hcl", keywords: "true false null", ..LIKE_SHELL },
    Language {
        names: "lua",
        line_comments: &["--"],
        enclosures: &[comment("--[[", "]]"), raw_string("[[", "]]"), DOUBLE, SINGLE],
        keywords: "and break do else elseif end false for function if in local nil not or repeat \
                   return then true until while",
        ..LIKE_SHELL
    },
    Language {
        names: "sql",
        line_comments: &["--"],
        enclosures: &[BLOCK, LITERAL],
        keywords: "add alter and as begin by case commit create default delete distinct drop else \
                   end exists from group having in index insert into is join key left limit not \
                   null on or order primary references select set table then union unique update \
                   values when where with",
        ignores_case: true,
        ..LIKE_SHELL
    },
];
