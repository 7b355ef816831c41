//! Makes the values for the placeholders of `create` and `update`.
//!
//! A create may replace whatever has the same value in some field, and nothing says in which. So
//! each value is unlike those of all that is there, for as long as the schema leaves one.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use super::existing::{Existing, Row};
use super::fields::{Field, Fields, fill};
use super::model::Thing;
use super::step::Input;
use super::store::Store;
use crate::config::contract::{ID, Placeholder, Template};
use crate::model::{Outcome, Stop};
use crate::schema::{Invalid, Maker, Node, Schema, Style, pointer};

const TRIES: usize = 8;

/// Why there are no values.
pub(super) enum NoValues {
    /// Every value of this field is in use, and it may be a key.
    AllTaken(String),
    /// They are to be invalid, and the schema forbids nothing.
    NothingInvalid,
}

pub(super) struct Filled {
    pub(super) fields: Fields,
    pub(super) arguments: Value,
    /// The marker of a second, invalid thing in the same call, which a faulty server may store.
    pub(super) mark_of_another: Option<String>,
}

/// A tool that takes fields.
pub(super) struct Form<'f, 't> {
    pub(super) store: &'f Store<'t>,
    pub(super) tool: &'f str,
    pub(super) template: &'f Template,
    pub(super) existing: &'f Existing,
    /// The caller's other things of this run.
    pub(super) others: Vec<Row>,
}

impl Form<'_, '_> {
    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.existing.rows.iter().chain(&self.others)
    }

    /// Whether something has all of these values.
    fn is_taken(&self, values: &[(&String, &Value)]) -> bool {
        self.rows()
            .any(|row| values.iter().all(|(name, value)| row.has(name, value)))
    }

    /// Values for the placeholders that say which thing is meant, which nothing has together.
    pub(super) fn keys(&self) -> Result<Fields, NoValues> {
        let (selectors, mut places) = (self.store.entity.selectors(), self.template.places());
        places.retain(|place| selectors.contains(&place.name));
        let Some((last, earlier)) = places.split_last() else {
            return Ok(Fields::new());
        };
        let attempt = |_| {
            // Not from the seed, or a rerun would choose the keys of the last run's leftovers.
            let make = |place: &Placeholder, is_wanted: &dyn Fn(&Value) -> bool| {
                Some((
                    place.name.clone(),
                    self.make(place, Style::Key, rand::random(), is_wanted)?,
                ))
            };
            let mut keys: Fields = earlier
                .iter()
                .map(|it| make(it, &|_| true))
                .collect::<Option<_>>()?;
            let values = Vec::from_iter(keys.iter().map(|(name, key)| (name, &key.value)));
            let free = make(last, &|it| {
                !self.is_taken(&[&values[..], &[(&last.name, it)]].concat())
            })?;
            keys.extend([free]);
            Some(keys)
        };
        (0..TRIES)
            .find_map(attempt)
            .ok_or_else(|| NoValues::AllTaken(last.name.clone()))
    }

    /// Values for the placeholders other than the thing's keys, and the arguments that hold them.
    pub(super) async fn fields(
        &self,
        input: Input,
        thing: &Thing,
    ) -> Outcome<Result<Filled, NoValues>> {
        let mut rng = StdRng::seed_from_u64(input.seed);
        let mut places = self.template.places();
        places.retain(|place| !thing.keys.contains_key(&place.name));
        let (mut valid, mut error) = (None, String::new());
        for attempt in 0..TRIES {
            let style = if attempt == 0 {
                input.style
            } else {
                Style::Plain
            };
            let field = |it: &Placeholder| {
                Ok((it.name.clone(), self.field(it, style, rng.random(), thing)?))
            };
            let fields: Fields = match places.iter().map(field).collect() {
                Ok(fields) => fields,
                Err(lack) => return Ok(Err(lack)),
            };
            let arguments = fill(
                self.template,
                &fields
                    .clone()
                    .into_iter()
                    .chain(thing.keys.clone())
                    .collect(),
            );
            let schemas = &self.store.target.run.schemas;
            match schemas
                .first_error(self.store.input_schema(self.tool), &arguments)
                .await
            {
                Ok(Some(found)) => error = found,
                Ok(None) | Err(Stop::Skip(_)) => {
                    // Several fields may be a key together.
                    let unmarked = fields.iter().filter(|(_, it)| it.mark.is_none());
                    let unmarked = Vec::from_iter(unmarked.map(|(name, it)| (name, &it.value)));
                    let is_clear = unmarked.len() < 2 || !self.is_taken(&unmarked);
                    if is_clear || valid.is_none() {
                        valid = Some((fields, arguments));
                    }
                    if is_clear {
                        break;
                    }
                }
                Err(stop) => return Err(stop),
            }
        }
        let (mut fields, arguments) = valid.ok_or_else(|| {
            Stop::inconclusive(format!(
                "the contract's arguments for {} do not fit its schema: {error}",
                self.tool
            ))
        })?;
        let Some(number) = input.invalid else {
            return Ok(Ok(Filled {
                fields,
                arguments,
                mark_of_another: None,
            }));
        };
        let marker = self.store.target.marker();
        let mut inputs = self.invalid(&arguments, &marker).await?;
        let Some(index) = number.checked_rem(inputs.len()) else {
            return Ok(Err(NoValues::NothingInvalid));
        };
        let invalid = inputs.swap_remove(index).value;
        let mark_of_another = self
            .adds_a_thing(&arguments, &invalid)
            .then(|| marker.clone());
        for place in places {
            let value = invalid.pointer(&pointer(&place.steps));
            if value != arguments.pointer(&pointer(&place.steps)) {
                let marks = fields
                    .remove(&place.name)
                    .and_then(|it| it.mark)
                    .into_iter();
                let text = value
                    .map(Value::to_string)
                    .unwrap_or_default()
                    .to_lowercase();
                let mark = marks.chain([marker.clone()]).find(|it| text.contains(it));
                fields.extend(value.map(|it| {
                    (
                        place.name,
                        Field {
                            mark,
                            ..Field::unmarked(it.clone())
                        },
                    )
                }));
            }
        }
        Ok(Ok(Filled {
            fields,
            arguments: invalid,
            mark_of_another,
        }))
    }

    /// Whether the tool takes a list of things, and `changed` has more of them than `arguments`.
    fn adds_a_thing(&self, arguments: &Value, changed: &Value) -> bool {
        let places = self.template.places();
        let steps = places.first().map_or(&[][..], |it| &it.steps);
        // A list that holds the values themselves is one field.
        let mut paths = (0..steps.len().saturating_sub(1)).map(|end| &steps[..end]);
        paths.any(|path| {
            let length = |it: &Value| Some(it.pointer(&pointer(path))?.as_array()?.len());
            places.iter().all(|it| it.steps.starts_with(path))
                && length(changed) > length(arguments)
        })
    }

    /// The ways to break `arguments`, with those first that an SDK may leave to the tool. None
    /// changes a key, or a constant of an update, which could then name what is not ours.
    pub(super) async fn invalid(&self, arguments: &Value, marker: &str) -> Outcome<Vec<Invalid>> {
        let (sample, marker) = (arguments.clone(), marker.to_owned());
        let derive = move |schema: &Schema| schema.invalid(&sample, &[], &marker);
        let schemas = &self.store.target.run.schemas;
        let mut inputs = match schemas
            .with(self.store.input_schema(self.tool), derive)
            .await
        {
            Err(Stop::Skip(_)) => Vec::new(),
            inputs => inputs?,
        };
        let (entity, places) = (self.store.entity, self.template.places());
        let (keys, fields): (Vec<_>, Vec<_>) = places
            .iter()
            .partition(|it| entity.selectors().contains(&it.name));
        // A second thing in one call has values that were not held against what is there.
        let may_overwrite =
            (places.iter()).any(|it| self.has_few_values(it) && self.may_be_a_key(it));
        inputs.retain(|input| {
            let is_kept = |path: &[String]| {
                input.value.pointer(&pointer(path)) == arguments.pointer(&pointer(path))
            };
            let is_in_a_field = fields
                .iter()
                .any(|it| it.is_whole && input.path.starts_with(&it.steps));
            let is_new =
                !input.path.is_empty() && arguments.pointer(&pointer(&input.path)).is_none();
            keys.iter().all(|key| is_kept(&key.steps))
                && (is_in_a_field || is_new || self.tool == entity.create().tool)
                && (!input.may_be_accepted || input.is_text())
                && (!self.adds_a_thing(arguments, &input.value)
                    || (!input.may_be_accepted && !may_overwrite))
        });
        inputs.sort_by_key(|it| !reaches_the_tool(it));
        Ok(inputs)
    }

    /// The value is unlike the thing's own, and is shared with nothing, or else only with our things.
    fn field(
        &self,
        place: &Placeholder,
        style: Style,
        seed: u64,
        thing: &Thing,
    ) -> Result<Field, NoValues> {
        let name = &place.name;
        let is_new = |it: &Value| {
            thing
                .fields
                .get(name)
                .and_then(|all| all.last())
                .is_none_or(|own| own.value != *it)
        };
        let is_free = |it: &Value| self.rows().all(|row| !row.has(name, it));
        let is_safe = |it: &Value| {
            !self.may_be_a_key(place) || self.rows().all(|row| row.is_ours || !row.has(name, it))
        };
        let wishes: [&dyn Fn(&Value) -> bool; 3] = [
            &|it| is_new(it) && is_free(it),
            &|it| is_new(it) && is_safe(it),
            &is_safe,
        ];
        let field = wishes
            .into_iter()
            .find_map(|wish| self.make(place, style, seed, wish));
        field.ok_or_else(|| NoValues::AllTaken(name.clone()))
    }

    /// A field that may be a key of the server's own, with so few values that one of ours may be taken.
    pub(super) fn risky_field(&self) -> Option<String> {
        let is_risky = |it: &Placeholder| self.has_few_values(it) && self.may_be_a_key(it);
        let place = self.template.places().into_iter().find(is_risky)?;
        self.store
            .entity
            .selectors()
            .iter()
            .all(|it| it == ID)
            .then_some(place.name)
            .filter(|_| self.store.entity.key().is_none())
    }

    fn has_few_values(&self, place: &Placeholder) -> bool {
        place.is_whole && self.node(&place.steps).few_values().is_some()
    }

    /// A key is required, has more than two values, is never shared, and is not what an update changes.
    fn may_be_a_key(&self, place: &Placeholder) -> bool {
        let (store, name) = (self.store, &place.name);
        let (last, above) = place.steps.split_last().unzip();
        let mut required = self.node(above.unwrap_or_default()).required();
        let is_updated = store
            .entity
            .update()
            .is_some_and(|it| it.arguments.names().any(|it| it == *name));
        required.any(|(it, _)| Some(it) == last.map(String::as_str))
            && !self.node(&place.steps).is("boolean")
            && !self.existing.repeatable.contains(name)
            && !is_updated
            && store.definition(self.tool)["annotations"]["destructiveHint"] != false
    }

    fn node(&self, path: &[String]) -> Node<'_> {
        Node::new(self.store.input_schema(self.tool)).at(&self.template.fill(|_| None), path)
    }

    fn make(
        &self,
        place: &Placeholder,
        style: Style,
        seed: u64,
        is_wanted: &dyn Fn(&Value) -> bool,
    ) -> Option<Field> {
        let marker = self.store.target.marker();
        let mut maker = Maker::new(style, seed, &marker);
        let value = match place.is_whole {
            true => maker.find(&self.node(&place.steps), is_wanted)?,
            false => marker.into(),
        };
        Some(Field {
            mark: maker.mark_in(&value),
            value,
            is_whole: place.is_whole,
        })
    }
}

/// An SDK refuses a wrong type or a missing member before the tool runs.
pub(super) fn reaches_the_tool(input: &Invalid) -> bool {
    !["type", "required", "blank"].contains(&input.keyword.as_str())
}
