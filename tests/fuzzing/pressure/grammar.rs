//! Reads `grammar.txt`, which describes its own format, and `idioms.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

pub struct Rule {
    pub weight: usize,
    pub features: Vec<&'static str>,
    pub template: Vec<Piece>,
}

pub enum Piece {
    Text(String),
    Name(&'static str),
    Choice(Vec<Vec<Piece>>),
    NumberBelow(usize),
}

pub static RULES: LazyLock<HashMap<&'static str, Vec<Rule>>> = LazyLock::new(|| {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        [include_str!("grammar.txt"), include_str!("idioms.txt")].concat().replace("\n    ", " ")
    });
    let mut rules = HashMap::<_, Vec<_>>::new();
    for line in TEXT.lines().filter(|line| !line.is_empty() && !line.starts_with(";;")) {
        let (head, template) = line.split_once(" = ").unwrap();
        let mut head = head.split(' ');
        let (name, weight) = (head.next().unwrap(), head.next().unwrap().parse().unwrap());
        let rule = Rule { weight, features: head.collect(), template: parse(template) };
        rules.entry(name).or_default().push(rule);
    }
    rules
});

fn parse(mut text: &'static str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let end_at =
            |is_end: fn(char) -> bool| text[1..].find(is_end).map_or(text.len(), |at| at + 1);
        let (piece, end) = match first {
            '{' => {
                let end = end_at(|c| c == '}');
                (Piece::Choice(text[1..end].split(' ').map(parse).collect()), end + 1)
            }
            '#' => {
                let end = end_at(|c| !c.is_ascii_digit());
                (Piece::NumberBelow(text[1..end].parse().unwrap()), end)
            }
            'A'..='Z' => {
                let end = end_at(|c| !c.is_ascii_alphanumeric() && c != '_');
                (Piece::Name(&text[..end]), end)
            }
            _ => {
                let end = end_at(|c| matches!(c, '{' | '#' | 'A'..='Z'));
                (Piece::Text(text[..end].replace('~', " ")), end)
            }
        };
        pieces.push(piece);
        text = &text[end..];
    }
    pieces
}
