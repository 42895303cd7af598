//! The native functions behind `URL`, `URLSearchParams` and `fetch`.

use std::collections::HashMap;
use std::{env, fs};

use data_url::DataUrl;
use rquickjs::{ArrayBuffer, Ctx, Exception, Object, Result};
use url::{Url, form_urlencoded, quirks};

use super::native::{self, Text};

pub fn define(host: &Object<'_>) -> Result<()> {
    native::define(host, "parseUrl", |Text(text), base: Option<Text>| {
        let base = base.map(|Text(base)| Url::parse(&base)).transpose().ok()?;
        Url::options().base_url(base.as_ref()).parse(&text).ok().as_ref().map(components)
    })?;
    native::define(host, "changeUrl", |Text(href), Text(component), Text(value)| {
        let mut url = Url::parse(&href).ok()?;
        // The standard has a setter ignore a value that does not fit.
        _ = change(&mut url, &component, &value);
        Some(components(&url))
    })?;
    native::define(host, "parseQuery", |Text(query)| -> Vec<_> {
        form_urlencoded::parse(query.as_bytes())
            .map(|(name, value)| vec![name.into_owned(), value.into_owned()])
            .collect()
    })?;
    native::define(host, "escapeQuery", |Text(text)| {
        form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>()
    })?;
    native::define(host, "fetch", fetch)
}

fn components(url: &Url) -> HashMap<&'static str, String> {
    let parts = [
        ("href", quirks::href(url)),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ];
    parts
        .into_iter()
        .map(|(name, text)| (name, text.into()))
        .chain([("origin", quirks::origin(url))])
        .collect()
}

fn change(url: &mut Url, component: &str, value: &str) -> std::result::Result<(), ()> {
    match component {
        "protocol" => quirks::set_protocol(url, value)?,
        "username" => quirks::set_username(url, value)?,
        "password" => quirks::set_password(url, value)?,
        "host" => quirks::set_host(url, value)?,
        "hostname" => quirks::set_hostname(url, value)?,
        "port" => quirks::set_port(url, value)?,
        "pathname" => quirks::set_pathname(url, value),
        "search" => quirks::set_search(url, value),
        _ => quirks::set_hash(url, value),
    }
    Ok(())
}

/// The `url`, the `type` and the `bytes` of a file or a data URL. A relative URL is from the working directory.
fn fetch(ctx: Ctx<'_>, Text(text): Text) -> Result<Object<'_>> {
    let read = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        if let Ok(data) = DataUrl::process(&text) {
            return Ok((text.clone(), data.mime_type().to_string(), data.decode_to_vec()?.0));
        }
        let base = Url::from_directory_path(env::current_dir()?).ok();
        let url = Url::options().base_url(base.as_ref()).parse(&text)?;
        let path = url
            .to_file_path()
            .ok()
            .filter(|_| url.scheme() == "file")
            .ok_or("there is no network")?;
        let is_module = path.extension().is_some_and(|extension| extension == "wasm");
        Ok((
            url.into(),
            if is_module { "application/wasm" } else { "" }.to_owned(),
            fs::read(path)?,
        ))
    };
    let (url, kind, bytes) = read().map_err(|error| {
        Exception::throw_type(&ctx, &format!("cannot fetch {text:.150}: {error}"))
    })?;
    let response = Object::new(ctx.clone())?;
    response.set("url", url)?;
    response.set("type", kind)?;
    response.set("bytes", ArrayBuffer::new(ctx, bytes)?)?;
    Ok(response)
}
