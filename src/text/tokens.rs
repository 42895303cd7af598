//! Text as a sequence of tokens.

use wast::lexer::{Lexer, Token, TokenKind};

/// Accepts every character that the specification allows.
pub fn lexer(text: &str) -> Lexer<'_> {
    let mut lexer = Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    lexer
}

/// The tokens that are not white space or comments, up to and with the first error.
pub fn tokens(text: &str) -> impl Iterator<Item = wast::parser::Result<Token>> {
    use TokenKind::{BlockComment, LineComment, Whitespace};
    let (lexer, mut position, mut has_failed) = (lexer(text), 0, false);
    let next = move || {
        let token = if has_failed { None } else { lexer.parse(&mut position).transpose() };
        has_failed |= matches!(token, Some(Err(_)));
        token
    };
    std::iter::from_fn(next).filter(|token| {
        !matches!(token, Ok(Token { kind: Whitespace | LineComment | BlockComment, .. }))
    })
}
