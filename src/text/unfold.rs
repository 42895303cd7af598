//! Rewrites the folded form of legacy `try`, which the `wast` crate does not read, in one pass.
//!
//! The crate reads `(instruction operands...)` as the operands and then the instruction, whatever
//! they are. So the instruction that closes the block moves to the front:
//!
//! ```text
//! (try $l (do A) (catch $t B) (catch_all C))   becomes   (end try $l A catch $t B catch_all C)
//! (try $l (do A) (delegate $outer))            becomes   (delegate $outer try $l A)
//! ```
//!
//! The result is still one folded instruction, which an operand of a folded `if` has to be.
//! Binaryen's `(pop TYPE)`, which stands for the payload that a `catch` finds on the stack, goes.

use std::ops::Range;

use wast::Error;
use wast::lexer::{Token, TokenKind};
use wast::parser::Result;
use wast::token::Span;

use super::tokens;

/// The rewritten text, and where each piece of it came from.
pub struct Unfolded {
    text: String,
    /// In ascending order. The first starts at 0.
    pieces: Vec<Piece>,
}

struct Piece {
    start: usize,
    origin: usize,
    /// The piece is a stretch of the original, and not a word that stands for one place in it.
    is_copy: bool,
}

impl Unfolded {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The offset in the original of what stands at `offset` here.
    pub fn origin(&self, offset: usize) -> usize {
        let piece = &self.pieces[self.pieces.partition_point(|piece| piece.start <= offset) - 1];
        piece.origin + if piece.is_copy { offset - piece.start } else { 0 }
    }

    fn apply(original: &str, edits: &[Edit<'_>]) -> Self {
        let mut unfolded = Self { text: String::new(), pieces: Vec::new() };
        let mut copied = 0;
        for edit in edits {
            unfolded.push(&original[copied..edit.range.start], copied, true);
            unfolded.push(edit.word, edit.origin, false);
            unfolded.text.push(' ');
            copied = edit.range.end;
        }
        unfolded.push(&original[copied..], copied, true);
        unfolded
    }

    fn push(&mut self, text: &str, origin: usize, is_copy: bool) {
        self.pieces.push(Piece { start: self.text.len(), origin, is_copy });
        self.text.push_str(text);
    }
}

/// Gives `None` if there is nothing to rewrite. Any fault but a misshapen `try` is left for the
/// parser to find.
pub fn unfold(text: &str) -> Result<Option<Unfolded>> {
    if !text.contains("try") {
        return Ok(None);
    }
    let mut pass = Pass { text, edits: Vec::new(), open: Vec::new(), open_catches: 0 };
    let mut tokens = tokens(text).map_while(Result::ok).peekable();
    while let Some(token) = tokens.next() {
        match (token.kind, tokens.peek().copied()) {
            (TokenKind::LParen, Some(head)) => pass.enter(token, head, &mut tokens)?,
            (TokenKind::RParen, _) => pass.leave(token)?,
            (kind, _) => match pass.open.last() {
                Some(Form::Try { stage: Stage::Header, .. }) if kind == TokenKind::Id => {}
                Some(Form::Try { stage, .. }) => return Err(stage.refuse(token)),
                _ => {}
            },
        }
    }
    Ok((!pass.edits.is_empty()).then(|| Unfolded::apply(text, &pass.edits)))
}

/// Puts a word and a space in the place of `range`. Errors at the word are shown at `origin`.
struct Edit<'a> {
    range: Range<usize>,
    word: &'a str,
    origin: usize,
}

/// What an open parenthesis belongs to.
enum Form {
    /// `closer` is the first of two edits before the `try`: its last instruction, and that one's label.
    Try {
        closer: usize,
        stage: Stage,
    },
    Do,
    Catch,
    Other,
}

/// What a `try` has had last.
#[derive(Clone, Copy)]
enum Stage {
    Header,
    Do,
    Catch,
    CatchAll,
    Delegate,
}

impl Stage {
    /// The stage after a clause, if that clause may come now.
    fn after(self, keyword: &str) -> Option<Self> {
        match (self, keyword) {
            (Self::Header, "do") => Some(Self::Do),
            (Self::Do | Self::Catch, "catch") => Some(Self::Catch),
            (Self::Do | Self::Catch, "catch_all") => Some(Self::CatchAll),
            (Self::Do, "delegate") => Some(Self::Delegate),
            _ => None,
        }
    }

    fn refuse(self, token: Token) -> Error {
        unexpected(
            token,
            match self {
                Self::Header => "`(do`",
                Self::Do => "`(catch`, `(catch_all`, `(delegate` or `)`",
                Self::Catch => "`(catch`, `(catch_all` or `)`",
                Self::CatchAll | Self::Delegate => "`)`",
            },
        )
    }
}

fn unexpected(token: Token, expected: &str) -> Error {
    let message = format!("unexpected token in a folded `try`, expected {expected}");
    Error::new(Span::from_offset(token.offset), message)
}

struct Pass<'a> {
    text: &'a str,
    /// In the order of their ranges, which do not overlap.
    edits: Vec<Edit<'a>>,
    open: Vec<Form>,
    open_catches: usize,
}

impl Pass<'_> {
    /// `head` is the token after `paren`, and the first of `rest`.
    fn enter(
        &mut self,
        paren: Token,
        head: Token,
        rest: &mut impl Iterator<Item = Token>,
    ) -> Result<()> {
        if head.kind == TokenKind::Annotation {
            skip_form(rest);
            return Ok(());
        }
        match (self.open.last_mut(), head.src(self.text)) {
            (Some(Form::Try { stage: Stage::Header, .. }), "type" | "param" | "result") => {
                self.open.push(Form::Other);
            }
            (Some(Form::Try { closer, stage }), keyword) => {
                *stage = stage.after(keyword).ok_or_else(|| stage.refuse(head))?;
                match (*stage, *closer) {
                    (Stage::Delegate, closer) => self.move_delegate(closer, paren, head, rest)?,
                    (Stage::Do, _) => {
                        self.open.push(Form::Do);
                        self.blank(paren.offset..end(head));
                    }
                    _ => {
                        self.open.push(Form::Catch);
                        self.open_catches += 1;
                        self.blank(paren.offset..end(paren));
                    }
                }
            }
            (_, "try") => {
                rest.next();
                self.open.push(Form::Try { closer: self.edits.len(), stage: Stage::Header });
                let (range, origin) = (head.offset..head.offset, head.offset);
                self.edits.extend(["end", ""].map(|word| Edit {
                    range: range.clone(),
                    word,
                    origin,
                }));
            }
            (_, "pop") if self.open_catches > 0 => {
                if let Some(last) = skip_form(rest) {
                    self.blank(paren.offset..end(last));
                }
            }
            _ => self.open.push(Form::Other),
        }
        Ok(())
    }

    fn move_delegate(
        &mut self,
        closer: usize,
        paren: Token,
        keyword: Token,
        rest: &mut impl Iterator<Item = Token>,
    ) -> Result<()> {
        let label = rest.nth(1).unwrap_or(keyword);
        if !matches!(label.kind, TokenKind::Id | TokenKind::Integer(_)) {
            return Err(unexpected(label, "a label"));
        }
        let last = rest.next().unwrap_or(label);
        if last.kind != TokenKind::RParen {
            return Err(unexpected(last, "`)`"));
        }
        for (edit, token) in self.edits[closer..].iter_mut().zip([keyword, label]) {
            (edit.word, edit.origin) = (token.src(self.text), token.offset);
        }
        self.blank(paren.offset..end(last));
        Ok(())
    }

    fn leave(&mut self, paren: Token) -> Result<()> {
        match self.open.pop() {
            Some(Form::Try { stage: Stage::Header, .. }) => return Err(Stage::Header.refuse(paren)),
            Some(Form::Try { stage: Stage::Delegate, .. } | Form::Other) | None => {}
            Some(Form::Try { closer, .. }) => self.edits[closer].origin = paren.offset,
            Some(Form::Do) => self.blank(paren.offset..end(paren)),
            Some(Form::Catch) => {
                self.open_catches -= 1;
                self.blank(paren.offset..end(paren));
            }
        }
        Ok(())
    }

    fn blank(&mut self, range: Range<usize>) {
        self.edits.push(Edit { origin: range.start, range, word: "" });
    }
}

/// Moves past the parenthesis that closes the innermost form, and gives it.
fn skip_form(rest: &mut impl Iterator<Item = Token>) -> Option<Token> {
    let mut depth = 1_usize;
    rest.find(|token| {
        depth += usize::from(token.kind == TokenKind::LParen);
        depth -= usize::from(token.kind == TokenKind::RParen);
        depth == 0
    })
}

fn end(token: Token) -> usize {
    token.offset + token.len as usize
}
