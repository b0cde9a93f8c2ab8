//! Markdown as a tree of a few known tags. The page builds elements from it, and never parses HTML.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;
use url::Url;

/// Whatever is nested deeper is flattened.
const MAX_DEPTH: usize = 24;
const HEADINGS: [&str; 6] = ["h1", "h2", "h3", "h4", "h5", "h6"];

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

#[derive(Debug, Default, Serialize)]
pub struct Element {
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// The first number of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Node>,
}

/// The address as a browser will read it, if it is one of the web.
pub fn web_address(written: &str) -> Option<String> {
    let url = Url::parse(written).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| url.into())
}

impl Element {
    fn new(tag: &'static str) -> Element {
        Element { tag, ..Element::default() }
    }

    fn add_text(&mut self, text: &str) {
        match self.children.last_mut() {
            Some(Node::Text(last)) => last.push_str(text),
            _ => self.children.push(Node::Text(text.into())),
        }
    }

    fn opened_by(tag: Tag, parent: &Element) -> Element {
        Element::new(match tag {
            Tag::Paragraph => "p",
            Tag::Heading { level, .. } => HEADINGS[level as usize - 1],
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
            Tag::List(None) => "ul",
            Tag::List(start) => return Element { start, ..Element::new("ol") },
            Tag::Item => "li",
            Tag::Table(_) => "table",
            Tag::TableHead => "thead",
            Tag::TableRow => "tr",
            Tag::TableCell if parent.tag == "thead" => "th",
            Tag::TableCell => "td",
            Tag::Emphasis => "em",
            Tag::Strong => "strong",
            Tag::Strikethrough => "del",
            // An image is a link too, since loading it would tell its host of the reader.
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let href = web_address(&dest_url);
                return Element { href, ..Element::new("a") };
            }
            _ => "span",
        })
    }
}

pub fn tree(markdown: &str) -> Vec<Node> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut current = Element::default();
    let mut parents: Vec<Element> = Vec::new();
    let mut flattened = 0;
    for event in Parser::new_ext(markdown, options) {
        let mut add = |element| current.children.push(Node::Element(element));
        match event {
            Event::Start(_) if parents.len() >= MAX_DEPTH => flattened += 1,
            Event::End(_) if flattened > 0 => flattened -= 1,
            Event::Start(tag) => {
                let child = Element::opened_by(tag, &current);
                parents.push(std::mem::replace(&mut current, child));
            }
            Event::End(_) => {
                let child = std::mem::replace(&mut current, parents.pop().unwrap_or_default());
                current.children.push(Node::Element(child));
            }
            Event::Code(code) => {
                add(Element {
                    children: vec![Node::Text(code.into_string())],
                    ..Element::new("code")
                });
            }
            Event::SoftBreak | Event::HardBreak => add(Element::new("br")),
            Event::Rule => add(Element::new("hr")),
            Event::TaskListMarker(is_done) => {
                current.add_text(if is_done { "☑ " } else { "☐ " })
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                current.add_text(&text)
            }
            _ => {}
        }
    }
    current.children
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn html_stays_text_and_only_the_web_is_linked() {
        let markdown = "<b>a</b> [b](javascript:alert(1)) ![c](HTTP://x/y) `<i>`";
        let expected = json!([{"tag": "p", "children": [
            "<b>a</b> ", {"tag": "a", "children": ["b"]}, " ",
            {"tag": "a", "href": "http://x/y", "children": ["c"]}, " ",
            {"tag": "code", "children": ["<i>"]},
        ]}]);
        assert_eq!(json!(tree(markdown)), expected);
    }

    fn depth_and_links(nodes: &[Node], links: &mut Vec<String>) -> usize {
        let depth = |node: &Node| match node {
            Node::Text(_) => 0,
            Node::Element(element) => {
                links.extend(element.href.clone());
                1 + depth_and_links(&element.children, links)
            }
        };
        nodes.iter().map(depth).max().unwrap_or(0)
    }

    #[test]
    fn any_text_gives_a_shallow_tree_with_safe_links() {
        let parts = [
            "> ",
            "- ",
            "1. ",
            "\n",
            "*",
            "`",
            "[a](",
            "![",
            ")",
            "<",
            ">",
            "javascript:",
            "data:",
            "https://a",
            "&#106;avascript:",
            "\t",
            "|a|\n|-|\n",
            "# ",
            "/",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let mut texts = vec![">".repeat(100_000) + "deep"];
        texts.extend((0..2000).map(|_| (0..20).map(|_| random.choice(parts).unwrap()).collect()));
        for text in texts {
            let mut links = Vec::new();
            assert!(depth_and_links(&tree(&text), &mut links) <= MAX_DEPTH + 1);
            assert!(links.iter().all(|link| link.starts_with("https://")), "{links:?}");
        }
    }
}
