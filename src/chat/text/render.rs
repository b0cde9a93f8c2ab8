//! Markdown in a service's own formatting. Whatever the text holds, it mentions nobody and gets no
//! preview.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeWithOffset};
use regex::{Captures, Regex};
use url::Url;

use super::Dialect::{self, Discord, Markdown, Matrix, Plain, Slack, Telegram};
use crate::base::markdown;

/// An `@` that would begin a name. Telegram has no way to turn those off.
static AT_SIGN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\B@"));
/// A link stays as it is, and any other mark gets a backslash.
static DISCORD_MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?<link>https?://[^\s<>`|]+)|[\\*_~`|<>\[\]]|^[#-]"));
/// Outside of code and tags, a word that a Matrix client could take for a link, and preview.
static MATRIX_LINK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?s)<code.*?</code>|<[^>]*>|(?<link>[^\s<(]*(://|\.[^\s</]+/)(?:[^\s<]*[^\s<).,])?)")
});

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// An element that has begun, with what it holds so far.
struct Open<'a> {
    tag: Tag<'a>,
    content: String,
}

pub fn render(source: &str, dialect: Dialect) -> String {
    if dialect == Markdown {
        return source.into();
    }
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut whole = String::new();
    let mut open: Vec<Open> = Vec::new();
    for (event, range) in
        TextMergeWithOffset::new(Parser::new_ext(source, options).into_offset_iter())
    {
        let is_in_code = open.last().is_some_and(|last| matches!(last.tag, Tag::CodeBlock(_)));
        let mut is_block = false;
        let piece = match event {
            Event::Start(tag) => {
                open.push(Open { tag, content: String::new() });
                continue;
            }
            Event::End(_) => {
                let Some(Open { tag, content }) = open.pop() else { continue };
                is_block = !is_inline(&tag);
                match tag {
                    // Only a fixed font can show one.
                    Tag::Table(_) => dialect.code_block("", &source[range]),
                    // As in `2*3*4`.
                    Tag::Emphasis
                        if source[..range.start].ends_with(|c: char| c.is_ascii_alphanumeric()) =>
                    {
                        format!("{0}{content}{0}", dialect.text("*"))
                    }
                    Tag::Item => item(&content, &mut open),
                    tag => dialect.element(&tag, &content, &open),
                }
            }
            Event::Text(text) if is_in_code => text.into_string(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => dialect.text(&text),
            Event::Code(code) => dialect.code(&code),
            Event::SoftBreak | Event::HardBreak => "\n".into(),
            Event::Rule => "———\n\n".into(),
            _ => continue,
        };
        let parent = open.last_mut().map_or(&mut whole, |parent| &mut parent.content);
        if is_block && !parent.is_empty() && !parent.ends_with('\n') {
            parent.push('\n');
        }
        parent.push_str(&piece);
    }
    let whole = whole.trim_end();
    if dialect == Matrix { finish_html(whole) } else { whole.into() }
}

/// What goes beside the HTML. Some clients look for links to preview in this.
pub fn matrix_body(source: &str) -> String {
    source.replace("://", ":\u{2060}//")
}

fn is_inline(tag: &Tag) -> bool {
    matches!(
        tag,
        Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. }
    )
}

/// Counts the item in its list.
fn item(content: &str, open: &mut [Open]) -> String {
    let depth = open.iter().filter(|outer| matches!(outer.tag, Tag::Item)).count();
    let marker = match open.last_mut().map(|list| &mut list.tag) {
        Some(Tag::List(Some(number))) => format!("{}.", std::mem::replace(number, *number + 1)),
        _ => "•".into(),
    };
    format!("{}{marker} {}\n", "\u{a0}\u{a0}\u{a0}".repeat(depth), content.trim_end())
}

fn finish_html(html: &str) -> String {
    let without_links =
        MATRIX_LINK.replace_all(html, |found: &Captures| match found.name("link") {
            Some(link) => format!("<code>{}</code>", link.as_str()),
            None => found[0].into(),
        });
    let tight = without_links.replace("</pre>\n\n", "</pre>").replace("\n\n<pre>", "<pre>");
    tight.replace("</blockquote>\n\n", "</blockquote>").replace('\n', "<br>")
}

fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Dialect {
    fn text(self, text: &str) -> String {
        match self {
            Telegram => entities(&Plain.text(text)),
            Slack | Matrix => entities(text),
            Discord => {
                let escaped = |found: &Captures| match found.name("link") {
                    Some(link) => link.as_str().into(),
                    None => format!("\\{}", &found[0]),
                };
                DISCORD_MARK.replace_all(text, escaped).into()
            }
            Plain | Markdown => AT_SIGN.replace_all(text, "@\u{2060}").into(),
        }
    }

    fn code(self, code: &str) -> String {
        match self {
            Telegram | Matrix => format!("<code>{}</code>", entities(code)),
            Slack if !code.contains('`') => format!("`{}`", entities(code)),
            Discord if !code.contains("``") => markdown::code(code),
            _ => self.text(code),
        }
    }

    fn code_block(self, language: &str, code: &str) -> String {
        let code = code.strip_suffix('\n').unwrap_or(code);
        let is_name = |c: char| c.is_ascii_alphanumeric() || "+-#".contains(c);
        let language = language.split(|c| !is_name(c)).next().unwrap_or_default();
        let class = if language.is_empty() {
            String::new()
        } else {
            format!(" class=\"language-{language}\"")
        };
        // Neither Slack nor Discord has a longer fence, so the code must not hold one.
        let fenceless = || {
            let breaks_out = code.contains("```");
            if breaks_out { code.replace('`', "`\u{200b}") } else { code.into() }
        };
        let block = match self {
            Telegram => format!("<pre><code{class}>{}</code></pre>", entities(code)),
            Matrix => {
                format!("<pre><code{class}>{}</code></pre>", entities(code).replace('\n', "&#10;"))
            }
            Slack => format!("```\n{}\n```", entities(&fenceless())),
            Discord => format!("```{language}\n{}\n```", fenceless()),
            Plain | Markdown => self.text(code),
        };
        block + "\n\n"
    }

    /// `around` are the elements that hold it.
    fn element(self, tag: &Tag, content: &str, around: &[Open]) -> String {
        let is_inside =
            |is_meant: fn(&Tag) -> bool| around.iter().any(|outer| is_meant(&outer.tag));
        let trimmed = content.trim_end();
        match tag {
            Tag::Strong if is_inside(|tag| matches!(tag, Tag::Heading { .. } | Tag::Strong)) => {
                content.into()
            }
            Tag::Strong => self.styled(content, ["b", "*", "**"]),
            Tag::Emphasis => self.styled(content, ["i", "_", "*"]),
            Tag::Strikethrough => self.styled(content, ["del", "~", "~~"]),
            Tag::Heading { .. } => self.styled(content, ["b", "*", "**"]) + "\n\n",
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let is_in_link =
                    is_inside(|tag| matches!(tag, Tag::Link { .. } | Tag::Image { .. }));
                if is_in_link { content.into() } else { self.link(content, dest_url) }
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(language)) => self.code_block(language, content),
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code_block("", content),
            Tag::BlockQuote(_) if !is_inside(|tag| matches!(tag, Tag::BlockQuote(_))) => match self
            {
                Telegram | Matrix => format!("<blockquote>{trimmed}</blockquote>\n\n"),
                _ => format!("> {}\n\n", trimmed.replace('\n', "\n> ")),
            },
            _ => format!("{trimmed}\n\n"),
        }
    }

    fn styled(self, content: &str, [tag, slack, discord]: [&str; 3]) -> String {
        match self {
            Telegram | Matrix => format!("<{tag}>{content}</{tag}>"),
            Slack => format!("{slack}{content}{slack}"),
            Discord => format!("{discord}{content}{discord}"),
            Plain | Markdown => content.into(),
        }
    }

    /// Only the web is linked, since other addresses can be mentions.
    fn link(self, label: &str, written: &str) -> String {
        let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let address = url.map(|url| url.as_str().replace('|', "%7C").replace('"', "%22"));
        let shown = self.text(written);
        match (self, address) {
            _ if label.is_empty() || label == shown => shown,
            (Telegram, Some(address)) => format!("<a href=\"{}\">{label}</a>", entities(&address)),
            (Slack, Some(address)) => format!("<{}|{label}>", entities(&address)),
            (Discord, Some(address)) => format!("[{label}](<{address}>)"),
            _ if written.is_empty() => label.into(),
            _ => format!("{label} ({shown})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "# Plan\n**Do** `a<b` *now*, see [it](https://x.example/?a=1&b).\n\n\
                          1. one\n   - deep\n2. two\n\n```rust\nif a < b {}\n```";

    #[test]
    fn each_service_gets_its_own_formatting() {
        let list = "1. one\n\u{a0}\u{a0}\u{a0}• deep\n2. two";
        let html_code = "<pre><code class=\"language-rust\">if a &lt; b {}</code></pre>";
        let html_start = "<b>Plan</b>\n\n<b>Do</b> <code>a&lt;b</code> <i>now</i>, see";
        let address = "https://x.example/?a=1&amp;b";
        assert_eq!(
            render(SAMPLE, Telegram),
            format!("{html_start} <a href=\"{address}\">it</a>.\n\n{list}\n\n{html_code}")
        );
        assert_eq!(
            render(SAMPLE, Matrix),
            format!("{html_start} it (<code>{address}</code>).\n\n{list}{html_code}")
                .replace('\n', "<br>")
        );
        assert_eq!(
            render(SAMPLE, Slack),
            format!(
                "*Plan*\n\n*Do* `a&lt;b` _now_, see <{address}|it>.\n\n{list}\n\n\
                 ```\nif a &lt; b {{}}\n```"
            )
        );
        assert_eq!(
            render(SAMPLE, Discord),
            format!(
                "**Plan**\n\n**Do** `a<b` *now*, see [it](<https://x.example/?a=1&b>).\n\n\
                 {list}\n\n```rust\nif a < b {{}}\n```"
            )
        );
    }

    #[test]
    fn a_table_and_a_product_stay_as_they_are_and_a_fence_cannot_be_left() {
        assert_eq!(render("|a|b|\n|-|-|\n|1|2|\n", Slack), "```\n|a|b|\n|-|-|\n|1|2|\n```");
        assert_eq!(render("2*3*4", Telegram), "2*3*4");
        let block = markdown::code_block("", "a\n```\n||b||");
        assert_eq!(render(&block, Discord).matches("```").count(), 2);
    }

    #[test]
    fn any_text_gives_balanced_tags_with_no_mention_and_no_preview() {
        let parts = [
            "> ",
            "- ",
            "1. ",
            "\n",
            "\n\n",
            "*",
            "**",
            "`",
            "```",
            "[a](",
            "![",
            "](",
            ")",
            "<",
            ">",
            " ",
            "tg://user?id=1",
            "https://e.example/x",
            "e.example",
            "/x",
            "/",
            "?d=1",
            "@ann",
            "<!channel>",
            "<@U1>",
            "&lt;",
            "&#64;",
            "|a|\n|-|\n",
            "# ",
            "\"",
            "<b>",
        ];
        let tag = pattern(
            r#"(?x) <(/?) (b|i|del|code|pre|a|blockquote)
               (?:\ class="language-[\w+\#-]+" | \ href="https?://[^"<>]*")? >"#,
        );
        let code = pattern(r"(?s)<code.*?</code>|<a [^>]*>");
        let mention = pattern(r"\B@[a-z]");
        let link = pattern(r"://|e\.example\S*/");
        let slack_control = pattern("<[^h]");
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..14).map(|_| random.choice(parts).unwrap()).collect();
            for html in [render(&text, Telegram), render(&text, Matrix).replace("<br>", "\n")] {
                let mut open = Vec::new();
                for (_, [slash, name]) in tag.captures_iter(&html).map(|found| found.extract()) {
                    if slash.is_empty() {
                        open.push(name);
                    } else {
                        assert_eq!(open.pop(), Some(name), "{text:?}");
                    }
                }
                assert!(
                    open.is_empty() && !tag.replace_all(&html, "").contains(['<', '>']),
                    "{html}"
                );
            }
            let prose = |dialect| code.replace_all(&render(&text, dialect), " ").into_owned();
            assert!(!mention.is_match(&prose(Telegram)), "{text:?}");
            assert!(
                !link.is_match(&tag.replace_all(&prose(Matrix).replace("<br>", " "), " ")),
                "{text:?}"
            );
            assert!(!slack_control.is_match(&render(&text, Slack)), "{text:?}");
        }
    }
}
