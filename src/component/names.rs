//! Items by name, and the versions of a name that can stand for each other.

use std::sync::Arc;

use foldhash::HashMap;
use semver::Version;

/// A list that can be searched by name. Lists that are mapped from one share its names.
#[derive(Clone, Debug)]
pub(super) struct Named<V> {
    names: Arc<Names>,
    values: Vec<V>,
}

#[derive(Debug)]
struct Names {
    in_order: Vec<Arc<str>>,
    positions: HashMap<Arc<str>, usize>,
}

impl<'a, V> FromIterator<(&'a str, V)> for Named<V> {
    fn from_iter<I: IntoIterator<Item = (&'a str, V)>>(items: I) -> Self {
        let (in_order, values): (Vec<Arc<str>>, _) =
            items.into_iter().map(|(name, value)| (name.into(), value)).unzip();
        let positions = in_order.iter().cloned().zip(0..).collect();
        Self { names: Arc::new(Names { in_order, positions }), values }
    }
}

impl<V> Named<V> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &V)> {
        self.names.in_order.iter().map(|name| &**name).zip(&self.values)
    }

    pub fn get(&self, name: &str) -> Option<&V> {
        Some(&self.values[*self.names.positions.get(name)?])
    }

    pub fn get_compatible(&self, name: &str) -> Option<&V> {
        self.get(name).or_else(|| newest_compatible(name, self.iter()))
    }

    pub fn map<W>(&self, mut change: impl FnMut(&V) -> W) -> Named<W> {
        self.map_with_names(|(_, value)| change(value))
    }

    pub fn map_with_names<W>(&self, change: impl FnMut((&str, &V)) -> W) -> Named<W> {
        Named { names: Arc::clone(&self.names), values: self.iter().map(change).collect() }
    }
}

/// A name without its version, and the part of the version that must be equal. One that is 0.0.x, or
/// a pre-release, is compatible with no other.
fn track(name: &str) -> Option<((&str, u64, u64), Version)> {
    let (base, version) = name.split_once('@')?;
    let version = Version::parse(version).ok().filter(|version| version.pre.is_empty())?;
    match (version.major, version.minor) {
        (0, 0) => None,
        (0, minor) => Some(((base, 0, minor), version)),
        (major, _) => Some(((base, major, 0), version)),
    }
}

/// Of the candidates whose names differ from `wanted` only by a compatible version, the latest.
pub(super) fn newest_compatible<'a, V>(
    wanted: &str,
    candidates: impl Iterator<Item = (&'a str, V)>,
) -> Option<V> {
    let (wanted, _) = track(wanted)?;
    let versions = candidates.filter_map(|(name, value)| Some((track(name)?, value)));
    let compatible = versions.filter(|((track, _), _)| *track == wanted);
    compatible.max_by(|a, b| a.0.1.cmp(&b.0.1)).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_versions_on_one_track_are_compatible() {
        let names =
            ["a@0.2.1", "a@0.2.10", "a@0.3.0", "a@1.4.0", "a@0.0.2", "a@2.0.0-rc", "b@0.2.99"];
        let named: Named<_> = names.into_iter().zip(names).collect();
        let found = |name| named.get_compatible(name).copied();
        assert_eq!(found("a@0.2.1"), Some("a@0.2.1"));
        assert_eq!(found("a@0.2.0"), Some("a@0.2.10"));
        assert_eq!(found("a@1.9.9"), Some("a@1.4.0"));
        assert_eq!(["a@0.0.1", "a@2.0.0", "a@0.4.0", "a", "a@0.2.0-rc"].map(found), [None; 5]);
    }
}
