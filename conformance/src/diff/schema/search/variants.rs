//! The alternatives of a union, indexed so that finding those like a given one needs no scan.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::containers::is_nothing;
use crate::diff::schema::document::{AllOf, Document};
use crate::diff::schema::keywords::{Kind, Role};
use crate::diff::schema::outline::has_large_union;
use crate::diff::schema::scalars::{self, list};
use crate::diff::schema::shape::Shape;
use crate::diff::schema::shapes::shapes;

/// A longer list of values is data, and tells no variant from another.
const MAX_TAG_VALUES: usize = 64;

/// One alternative, with what tells it from the others of its kind.
pub(super) struct Variant<'a, 's> {
    pub(super) shape: &'a Shape<'s>,
    document: &'a Document<'s>,
    /// The properties that have listed values, as the discriminator of a union has.
    pub(super) tags: BTreeMap<&'s str, Vec<&'s Value>>,
    pub(super) declared: BTreeSet<&'s str>,
    pub(super) required: BTreeSet<&'s str>,
    /// It requires a property, and allows none that it does not declare.
    is_strict: bool,
}

/// The variants of one kind on one side. The numbers are positions in `variants`.
#[derive(Default)]
pub(super) struct Union<'a, 's> {
    pub(super) variants: Vec<Variant<'a, 's>>,
    /// Those that do not list their values.
    pub(super) open: Vec<usize>,
    pub(super) listed: Vec<usize>,
    by_value: HashMap<&'s Value, Vec<usize>>,
    by_tag: HashMap<&'s str, Tagged<'s>>,
    by_spelling: HashMap<u64, Vec<usize>>,
    by_names: HashMap<u64, Vec<usize>>,
    /// The strict ones, under each name that they declare.
    by_declared: HashMap<&'s str, Vec<usize>>,
    /// The strict ones, under the rarest name that they require.
    by_required: HashMap<&'s str, Vec<usize>>,
    /// The open ones that are not strict.
    lenient: Vec<usize>,
    census: OnceCell<Census<'s>>,
}

/// The variants that list the values of one property.
#[derive(Default)]
struct Tagged<'s> {
    count: usize,
    by_value: HashMap<&'s Value, Vec<usize>>,
    /// The open variants that do not.
    untagged: OnceCell<Vec<usize>>,
}

impl<'a, 's> Union<'a, 's> {
    /// `is_union` says that either side has several variants. If not, none needs telling apart.
    pub(super) fn new(
        document: &'a Document<'s>,
        shapes: impl Iterator<Item = &'a Shape<'s>>,
        is_union: bool,
    ) -> Self {
        let mut union = Self::default();
        for (at, shape) in shapes.enumerate() {
            let variant = Variant::new(document, shape, is_union);
            if let Some(values) = &shape.values {
                union.listed.push(at);
                for value in values {
                    union.by_value.entry(value).or_default().push(at);
                }
            } else {
                union.open.push(at);
                if is_union {
                    union.index(at, &variant);
                }
            }
            union.variants.push(variant);
        }
        for (at, variant) in union.variants.iter().enumerate() {
            if let Some(name) = union.rarest_required(variant) {
                union.by_required.entry(name).or_default().push(at);
            } else if variant.shape.values.is_none() {
                union.lenient.push(at);
            }
        }
        union
    }

    fn index(&mut self, at: usize, variant: &Variant<'_, 's>) {
        for (name, values) in &variant.tags {
            let tagged = self.by_tag.entry(name).or_default();
            tagged.count += 1;
            for value in values {
                tagged.by_value.entry(value).or_default().push(at);
            }
        }
        for name in variant.declared.iter().filter(|_| variant.is_strict) {
            self.by_declared.entry(name).or_default().push(at);
        }
        let (spelling, names) = (variant.spelling(), hash(&variant.declared));
        self.by_spelling.entry(spelling).or_default().push(at);
        self.by_names.entry(names).or_default().push(at);
    }

    pub(super) fn at<'u>(
        &'u self,
        positions: impl IntoIterator<Item = &'u usize>,
    ) -> impl Iterator<Item = &'u Variant<'a, 's>> {
        positions.into_iter().map(|at| &self.variants[*at])
    }

    /// The positions of those that list `value`, or list nothing.
    pub(super) fn holders(&self, value: &Value) -> impl Iterator<Item = usize> {
        let listing = self.by_value.get(value).into_iter().flatten();
        listing.chain(&self.open).copied()
    }

    /// The open variants whose limits are spelt as those of `variant` are.
    pub(super) fn twins(&self, variant: &Variant<'_, 's>) -> &[usize] {
        found(self.by_spelling.get(&variant.spelling()))
    }

    /// The open variants that declare the same properties.
    pub(super) fn with_same_names(&self, variant: &Variant<'_, 's>) -> &[usize] {
        found(self.by_names.get(&hash(&variant.declared)))
    }

    /// About how many open variants allow one of `values` for the property.
    pub(super) fn count_allowing(&self, name: &str, values: &[&Value]) -> usize {
        self.by_tag.get(name).map_or(self.open.len(), |tagged| {
            // Values that the same variants list count once.
            let lists = values.iter().map(|it| found(tagged.by_value.get(it)));
            let lists: BTreeSet<_> = lists.map(|it| (it.len(), it.first(), it.last())).collect();
            let listing: usize = lists.iter().map(|(length, ..)| length).sum();
            self.open.len() - tagged.count + listing.min(tagged.count)
        })
    }

    /// The positions of the open variants that list one of `values` for the property, or list none.
    pub(super) fn allowing(&self, name: &str, values: &[&Value]) -> Vec<usize> {
        let Some(tagged) = self.by_tag.get(name) else {
            return self.open.clone();
        };
        let is_untagged = |at: &usize| !self.variants[*at].tags.contains_key(name);
        let untagged = || self.open.iter().copied().filter(is_untagged).collect();
        let listing = values.iter().flat_map(|it| found(tagged.by_value.get(it)));
        let all = listing.chain(tagged.untagged.get_or_init(untagged));
        all.copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The open variants that may share a value with the open `variant`, each once.
    pub(super) fn open_overlapping<'u>(
        &'u self,
        variant: &'u Variant<'_, 's>,
    ) -> impl Iterator<Item = &'u Variant<'a, 's>> {
        let few = self.shortlist(variant);
        let all = if few.is_some() { &[][..] } else { &self.open };
        let positions = few.into_iter().flatten().chain(all.iter().copied());
        positions
            .map(|at| &self.variants[at])
            .filter(|other| variant.overlaps(other))
    }

    /// All that may share a value with `variant`, some perhaps twice.
    pub(super) fn overlapping<'u>(
        &'u self,
        variant: &'u Variant<'_, 's>,
    ) -> Box<dyn Iterator<Item = &'u Variant<'a, 's>> + 'u> {
        let may_take = |shape: &Shape<'_>, value: &Value| allows(shape, value) != Some(false);
        if let Some(values) = &variant.shape.values {
            return Box::new(values.iter().flat_map(move |value| {
                let holders = self.holders(value).map(|at| &self.variants[at]);
                holders.filter(move |other| may_take(other.shape, value))
            }));
        }
        let listed = self.at(&self.listed).filter(move |other| {
            let mut values = other.shape.values.iter().flatten();
            values.any(|value| may_take(variant.shape, value))
        });
        Box::new(self.open_overlapping(variant).chain(listed))
    }

    /// What the open variants declare and require.
    pub(super) fn census(&self) -> &Census<'s> {
        self.census.get_or_init(|| Census::of(self.at(&self.open)))
    }

    /// The only open variants that can overlap `variant`, if an index rules out most.
    fn shortlist(&self, variant: &Variant<'_, 's>) -> Option<Vec<usize>> {
        let is_few = |count: usize| count <= self.open.len() / 2;
        let tags = variant.tags.iter();
        let counted = tags.map(|(name, values)| (self.count_allowing(name, values), name, values));
        if let Some((count, name, values)) = counted.min_by_key(|(count, ..)| *count)
            && is_few(count)
        {
            return Some(self.allowing(name, values));
        }
        // Two strict variants overlap only if one declares all that the other requires.
        let declaring = found(self.by_declared.get(self.rarest_required(variant)?));
        let names = variant.declared.iter();
        let requiring = names.map(|name| found(self.by_required.get(name)));
        let lists: Vec<_> = requiring.chain([declaring, &self.lenient]).collect();
        is_few(lists.iter().map(|list| list.len()).sum()).then(|| {
            let positions: BTreeSet<_> = lists.concat().into_iter().collect();
            positions.into_iter().collect()
        })
    }

    fn rarest_required(&self, variant: &Variant<'_, 's>) -> Option<&'s str> {
        let names = variant.required.iter().filter(|_| variant.is_strict);
        names
            .copied()
            .min_by_key(|name| found(self.by_declared.get(name)).len())
    }
}

impl<'a, 's> Variant<'a, 's> {
    fn new(document: &'a Document<'s>, shape: &'a Shape<'s>, is_union: bool) -> Self {
        let has_properties = is_union && shape.kind == Kind::Object && shape.values.is_none();
        let (declared, required) = match has_properties {
            true => (shape.declared(), shape.required()),
            false => Default::default(),
        };
        let tag = |name: &&'s str| {
            let mut schemas = shape.property(name);
            schemas.retain(|schema| !has_large_union(document, &[*schema]));
            let shapes = shapes(document, &schemas)?;
            let values: Option<Vec<_>> = shapes.into_iter().map(|shape| shape.values).collect();
            Some((*name, values?.concat()))
                .filter(|(_, values)| (1..=MAX_TAG_VALUES).contains(&values.len()))
        };
        Self {
            shape,
            document,
            tags: declared.iter().filter_map(tag).collect(),
            is_strict: !required.is_empty()
                && shape.all("patternProperties").next().is_none()
                && is_nothing(document, &shape.other_properties(None)),
            declared,
            required,
        }
    }

    /// False only if no value can be both. Neither lists its values.
    pub(super) fn overlaps(&self, other: &Variant<'_, 's>) -> bool {
        // A union that no index helps with runs out of steps, which the search notices.
        let _ = self.document.spend(1);
        let clashes = |(name, values): (&&str, &Vec<&Value>)| !other.may_have(name, values);
        !(self.tags.iter().any(clashes)
            || (self.required.iter().any(|name| other.forbids(name))
                && other.required.iter().any(|name| self.forbids(name))))
    }

    /// False if it lists the values of the property, and none of these is among them.
    pub(super) fn may_have(&self, name: &str, values: &[&Value]) -> bool {
        let own = self.tags.get(name);
        own.is_none_or(|own| own.iter().any(|value| values.contains(value)))
    }

    /// Whether it requires a property that the values of `other` need not have, and seldom do.
    pub(super) fn needs_more_than(&self, other: &Variant<'_, 's>) -> bool {
        let mut undeclared = self.required.difference(&other.declared);
        undeclared.any(|name| !other.required.contains(name))
            && other.shape.all("minProperties").next().is_none()
    }

    pub(super) fn forbids(&self, name: &str) -> bool {
        is_nothing(self.document, &self.shape.property(name))
    }

    /// What tells it from the others, if no tag does, as in `a, b that requires a`.
    pub(super) fn describe(&self) -> String {
        let (declared, required) = (list(&self.declared), list(&self.required));
        match (self.declared.is_empty(), self.required.is_empty()) {
            (true, true) if self.limits().next().is_none() => "no limits".into(),
            (true, true) => {
                let limits = self.limits();
                list(limits.map(|(keyword, value)| format!("{keyword} {}", list([value]))))
            }
            (true, false) => required,
            (false, false) if self.declared != self.required => {
                format!("{declared} that requires {required}")
            }
            (false, _) => declared,
        }
    }

    fn limits(&self) -> impl Iterator<Item = (&'s str, &'s Value)> {
        let is_limit = |role| matches!(role, Role::Limits | Role::Opaque(_));
        let keywords = self.shape.keywords();
        keywords
            .filter_map(move |(keyword, value, role)| is_limit(role).then_some((keyword, value)))
    }

    /// A hint only, since a reference in it may lead to something else on the other side.
    fn spelling(&self) -> u64 {
        let parts = self.shape.parts.iter();
        parts.fold(0, |sum, part| {
            sum.wrapping_add(self.document.spelling(part))
        })
    }
}

/// Whether the limits allow `value`, the list of values aside. None if it is not known.
pub(super) fn allows(shape: &Shape<'_>, value: &Value) -> Option<bool> {
    let is_plain = || {
        shape.keywords().all(|(keyword, _, role)| {
            role != Role::Limits || matches!(keyword, "type" | "enum" | "const")
        })
    };
    scalars::allows(shape, value).or_else(|| is_plain().then_some(true))
}

fn found(positions: Option<&Vec<usize>>) -> &[usize] {
    positions.map_or(&[], Vec::as_slice)
}

fn hash(names: &BTreeSet<&str>) -> u64 {
    let mut hasher = DefaultHasher::new();
    names.hash(&mut hasher);
    hasher.finish()
}

/// How some variants use their properties.
pub(super) struct Census<'s> {
    variants: usize,
    properties: HashMap<&'s str, Usage<'s>>,
}

#[derive(Default)]
pub(super) struct Usage<'s> {
    /// How many declare or require it.
    pub(super) named: usize,
    pub(super) required: usize,
    schemas: AllOf<'s>,
    has_several_schemas: bool,
}

impl<'s> Census<'s> {
    pub(super) fn of<'u, 'a: 'u>(variants: impl Iterator<Item = &'u Variant<'a, 's>>) -> Self
    where
        's: 'a,
    {
        let (mut count, mut properties) = (0, HashMap::<_, Usage<'_>>::new());
        for variant in variants {
            count += 1;
            for name in variant.declared.union(&variant.required) {
                let (usage, schemas) = (
                    properties.entry(*name).or_default(),
                    variant.shape.property(name),
                );
                usage.has_several_schemas |= usage.named > 0 && usage.schemas != schemas;
                usage.named += 1;
                usage.required += usize::from(variant.required.contains(name));
                usage.schemas = schemas;
            }
        }
        Self {
            variants: count,
            properties,
        }
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.properties.contains_key(name)
    }

    pub(super) fn is_always(&self, name: &str, count: fn(&Usage<'_>) -> usize) -> bool {
        self.properties.get(name).map(count) == Some(self.variants)
    }

    /// Whether what `variant` says of the property is all that these variants say of it.
    pub(super) fn agrees_with(&self, variant: &Variant<'_, 's>, name: &str) -> bool {
        let usage = self.properties.get(name);
        usage.is_none_or(|it| !it.has_several_schemas && it.schemas == variant.shape.property(name))
    }
}
