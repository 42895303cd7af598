//! Headers and trailers, in the order and the spelling that the guest gave them.

use std::sync::Arc;

use hyper::header::{HeaderMap, HeaderName, HeaderValue};

use super::types::{HeaderError, HostFields};
use crate::component::Resource as Handle;
use crate::wasi::WasiCtx;
use crate::wasi::p2::plain_drop;
use crate::{Error, Result, Trap};

/// The most in one set of fields, with [`OVERHEAD`] counted for each.
pub const MAX_BYTES: usize = 128 << 10;
const OVERHEAD: usize = 64;
/// The most sets that one guest has at once.
const MAX_SETS: usize = 1024;

/// Those that are about one connection, which is the host's business.
const FORBIDDEN: [&str; 9] = [
    "connection",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

#[derive(Clone, Default)]
pub struct Fields {
    entries: Vec<Field>,
    is_frozen: bool,
    /// A request or a response that is made of them keeps them counted.
    _counted: Option<Arc<()>>,
}

#[derive(Clone)]
struct Field {
    spelling: String,
    name: HeaderName,
    value: HeaderValue,
}

type This = Handle<Fields>;
type Changed<T = ()> = Result<Result<T, HeaderError>>;

impl Fields {
    pub fn received(map: &HeaderMap) -> Self {
        let allowed = map.iter().filter(|(name, _)| !FORBIDDEN.contains(&name.as_str()));
        let field = |(name, value): (&HeaderName, &HeaderValue)| Field {
            spelling: name.as_str().into(),
            name: name.clone(),
            value: value.clone(),
        };
        Self { entries: allowed.map(field).collect(), is_frozen: true, _counted: None }
    }

    pub fn frozen(self) -> Self {
        Self { is_frozen: true, ..self }
    }

    pub fn into_map(self) -> HeaderMap {
        self.entries.into_iter().map(|field| (field.name, field.value)).collect()
    }

    /// The length that they give to the body. Fails if they give no number, or several.
    pub fn content_length(&self) -> Result<Option<u64>, ()> {
        let mut lengths = self.values("content-length").map(|value| {
            value
                .to_str()
                .ok()
                .filter(|text| text.bytes().all(|c| c.is_ascii_digit()))?
                .parse()
                .ok()
        });
        lengths
            .next()
            .map(|first| first.filter(|_| lengths.all(|other| other == first)).ok_or(()))
            .transpose()
    }

    fn values(&self, name: &str) -> impl Iterator<Item = &HeaderValue> {
        self.entries
            .iter()
            .filter(move |field| field.spelling.eq_ignore_ascii_case(name))
            .map(|field| &field.value)
    }

    /// Adds values, after it has removed those that the name had if `replaces`.
    fn change(&mut self, spelling: &str, values: &[Vec<u8>], replaces: bool) -> Changed {
        let added: usize = values.iter().map(|value| OVERHEAD + spelling.len() + value.len()).sum();
        let kept = self
            .entries
            .iter()
            .filter(|field| !replaces || !field.spelling.eq_ignore_ascii_case(spelling));
        if added
            + kept.map(|field| OVERHEAD + field.spelling.len() + field.value.len()).sum::<usize>()
            > MAX_BYTES
        {
            return Err(Error::from(Trap::HostLimit)
                .with_detail(format_args!("HTTP fields of over {MAX_BYTES} bytes")));
        }
        let values: Result<Vec<_>, _> =
            values.iter().map(|value| HeaderValue::from_bytes(value)).collect();
        let (Ok(name), Ok(values)) = (HeaderName::try_from(spelling), values) else {
            return Ok(Err(HeaderError::InvalidSyntax));
        };
        if FORBIDDEN.contains(&name.as_str()) {
            return Ok(Err(HeaderError::Forbidden));
        } else if self.is_frozen {
            return Ok(Err(HeaderError::Immutable));
        }
        self.entries.retain(|field| !replaces || field.name != name);
        self.entries.extend(values.into_iter().map(|value| Field {
            spelling: spelling.into(),
            name: name.clone(),
            value,
        }));
        Ok(Ok(()))
    }
}

impl WasiCtx {
    pub(super) fn add_fields(&mut self, fields: Fields) -> Result<This> {
        if Arc::strong_count(&self.p2.field_sets) > MAX_SETS {
            return Err(Error::from(Trap::HostLimit)
                .with_detail(format_args!("more than {MAX_SETS} sets of HTTP fields")));
        }
        Ok(self
            .p2
            .table
            .push(Fields { _counted: Some(Arc::clone(&self.p2.field_sets)), ..fields })?)
    }
}

impl HostFields for WasiCtx {
    fn new(&mut self) -> Result<This> {
        self.add_fields(Fields::default())
    }

    fn from_list(&mut self, entries: Vec<(String, Vec<u8>)>) -> Changed<This> {
        let mut fields = Fields::default();
        for (name, value) in entries {
            if let Err(error) = fields.change(&name, &[value], false)? {
                return Ok(Err(error));
            }
        }
        self.add_fields(fields).map(Ok)
    }

    fn clone(&mut self, this: This) -> Result<This> {
        let entries = self.p2.table.get(&this)?.entries.clone();
        self.add_fields(Fields { entries, ..Fields::default() })
    }

    fn entries(&mut self, this: This) -> Result<Vec<(String, Vec<u8>)>> {
        let entries = self.p2.table.get(&this)?.entries.iter();
        Ok(entries.map(|field| (field.spelling.clone(), field.value.as_bytes().into())).collect())
    }

    fn has(&mut self, this: This, name: String) -> Result<bool> {
        Ok(self.p2.table.get(&this)?.values(&name).next().is_some())
    }

    fn get(&mut self, this: This, name: String) -> Result<Vec<Vec<u8>>> {
        Ok(self.p2.table.get(&this)?.values(&name).map(|value| value.as_bytes().into()).collect())
    }

    fn set(&mut self, this: This, name: String, values: Vec<Vec<u8>>) -> Changed {
        self.p2.table.get_mut(&this)?.change(&name, &values, true)
    }

    fn append(&mut self, this: This, name: String, value: Vec<u8>) -> Changed {
        self.p2.table.get_mut(&this)?.change(&name, &[value], false)
    }

    fn delete(&mut self, this: This, name: String) -> Changed {
        self.p2.table.get_mut(&this)?.change(&name, &[], true)
    }

    plain_drop!(Fields);
}
