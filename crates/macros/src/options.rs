//! The macro's input.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitStr, Path, Result, Token, braced, bracketed, token};

#[derive(Default)]
pub struct Options {
    pub world: Option<String>,
    pub paths: Vec<String>,
    pub inline: Option<String>,
    pub imports: Vec<(String, Style)>,
    pub exports: Vec<(String, Style)>,
    pub with: Vec<(String, Path)>,
    pub errors: Vec<(String, Path)>,
    pub derives: Vec<Path>,
}

/// How a function is declared.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub is_async: bool,
    pub may_trap: bool,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut options = Self::default();
        if !input.peek(token::Brace) {
            options.world = input.parse::<Option<LitStr>>()?.map(|name| name.value());
            if input.parse::<Option<Token![in]>>()?.is_some() {
                options.paths.push(string(input)?);
            }
            return Ok(options);
        }
        let content;
        braced!(content in input);
        while !content.is_empty() {
            let key: Ident = content.parse()?;
            content.parse::<Token![:]>()?;
            match key.to_string().as_str() {
                "world" => options.world = Some(string(&content)?),
                "path" if content.peek(LitStr) => options.paths.push(string(&content)?),
                "path" => options.paths = list(&content, string)?,
                "inline" => options.inline = Some(string(&content)?),
                "imports" => options.imports = map(&content)?,
                "exports" => options.exports = map(&content)?,
                "with" => options.with = map(&content)?,
                "trappable_error_type" => options.errors = map(&content)?,
                "additional_derives" => options.derives = list(&content, Path::parse)?,
                _ => return Err(Error::new(key.span(), "bindgen! has no such option")),
            }
            content.parse::<Option<Token![,]>>()?;
        }
        Ok(options)
    }
}

impl Parse for Style {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut style = Self::default();
        for word in
            Punctuated::<_, Token![|]>::parse_separated_nonempty_with(input, Ident::parse_any)?
        {
            match word.to_string().as_str() {
                "async" => style.is_async = true,
                "trappable" => style.may_trap = true,
                _ => return Err(Error::new(word.span(), "expected `async` or `trappable`")),
            }
        }
        Ok(style)
    }
}

fn string(input: ParseStream<'_>) -> Result<String> {
    Ok(input.parse::<LitStr>()?.value())
}

fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let content;
    bracketed!(content in input);
    Ok(content.parse_terminated(item, Token![,])?.into_iter().collect())
}

/// `default` is the empty key.
fn map<T: Parse>(input: ParseStream<'_>) -> Result<Vec<(String, T)>> {
    let entry = |input: ParseStream<'_>| {
        let is_default = input.parse::<Option<Token![default]>>()?.is_some();
        let key = if is_default { String::new() } else { string(input)? };
        if input.parse::<Option<Token![=>]>>()?.is_none() {
            input.parse::<Token![:]>()?;
        }
        Ok((key, input.parse()?))
    };
    let content;
    braced!(content in input);
    Ok(content.parse_terminated(entry, Token![,])?.into_iter().collect())
}
