//! Reads people, their roles and their limits from a CSV file.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    str::FromStr,
};

use csv::StringRecord;
use docket_domain::{
    FacilityId, Id, Money, PersonId, RoleId, Text, ValueError,
    directory::{Membership, Roster},
};

use super::{
    SpreadsheetError,
    columns::is_same,
    spelling::numbers,
    table::{Input, Table},
};

/// All of it is one commit, which holds up the writer.
const MAX_ROWS: usize = 30_000;
pub const MAX_ROSTER_BYTES: usize = 10 << 20;
const MAX_PROBLEMS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Column {
    Id,
    Name,
    Email,
    Phone,
    Role,
    Facility,
    Region,
    Limit,
}

/// Docket's name for each, and other usual ones.
const KNOWN: [(Column, &str); 8] = [
    (Column::Id, "id personId userId"),
    (Column::Name, "name fullName"),
    (Column::Email, "email emailAddress"),
    (Column::Phone, "phone phoneNumber mobile"),
    (Column::Role, "role roleId"),
    (Column::Facility, "facility facilityId"),
    (Column::Region, "region"),
    (Column::Limit, "limit spendingLimit approvalLimit"),
];

/// A file may spell these in another letter case.
#[derive(Default)]
pub struct KnownNames {
    pub roles: BTreeSet<RoleId>,
    pub facilities: BTreeSet<FacilityId>,
    pub regions: BTreeSet<Id>,
}

pub struct RosterFile {
    pub roster: Roster,
    pub unused_columns: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum RosterError {
    #[error("none of the first rows is a header with the column id and one of name, email, phone and role")]
    NoHeader,
    #[error("the file has no rows below its header")]
    Empty,
    #[error("a file can have at most {MAX_ROWS} rows and {MAX_ROSTER_BYTES} bytes; split it")]
    TooLarge,
    #[error("the columns {0:?} and {1:?} mean the same")]
    Repeated(Text, Text),
    #[error(
        "the column {unknown:?} is unknown, and none is called {missing}. Rename it, or add an empty column {missing}"
    )]
    Doubtful { unknown: Text, missing: &'static str },
    #[error("{}{}", .first.join("; "), if *.more > 0 { format!("; and {more} more") } else { String::new() })]
    Rows { first: Vec<String>, more: usize },
    #[error("{0}")]
    Unreadable(#[from] SpreadsheetError),
}

/// A unit may follow, as in "Limit (USD)".
fn column(header: &str) -> Option<Column> {
    let name = header.split(['(', '[']).next().unwrap_or_default();
    KNOWN.iter().find(|(_, names)| names.split(' ').any(|known| is_same(known, name))).map(|(column, _)| *column)
}

pub fn read_roster(bytes: &[u8], known: &KnownNames) -> Result<RosterFile, RosterError> {
    if bytes.len() > MAX_ROSTER_BYTES {
        return Err(RosterError::TooLarge);
    }
    let is_header = |row: &StringRecord| {
        let columns = BTreeSet::from_iter(row.iter().filter_map(column));
        columns.contains(&Column::Id) && columns.range(Column::Name..=Column::Role).next().is_some()
    };
    let table = Table::open(Input::Bytes(bytes.into()), is_header)?.ok_or(RosterError::NoHeader)?;
    let (mut reading, mut problems) = (Reading::new(&table.header, known)?, vec![]);
    for (count, row) in (1..).zip(table.rows()?) {
        let (line, row) = row?;
        if count > MAX_ROWS {
            return Err(RosterError::TooLarge);
        }
        problems.extend(reading.add(line, &row).err().map(|cause| format!("line {line}: {cause}")));
    }
    if !problems.is_empty() {
        let more = problems.split_off(problems.len().min(MAX_PROBLEMS)).len();
        return Err(RosterError::Rows { first: problems, more });
    }
    let Reading { roster, unused_columns, .. } = reading;
    if roster.people.is_empty() { Err(RosterError::Empty) } else { Ok(RosterFile { roster, unused_columns }) }
}

struct Reading<'a> {
    header: &'a StringRecord,
    places: BTreeMap<Column, usize>,
    unused_columns: Vec<String>,
    roles: Spellings<RoleId>,
    facilities: Spellings<FacilityId>,
    regions: Spellings<Id>,
    roster: Roster,
    /// Each membership without its limit, and the line and the limit that it first had.
    seen: BTreeMap<(RoleId, Membership), (usize, Option<Money>)>,
}

impl<'a> Reading<'a> {
    fn new(header: &'a StringRecord, known: &KnownNames) -> Result<Self, RosterError> {
        let (mut places, mut unused_columns) = (BTreeMap::new(), vec![]);
        for (place, name) in header.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            match column(name).map(|column| places.insert(column, place)) {
                None => unused_columns.push(Text::excerpt(name).to_string()),
                Some(Some(earlier)) => {
                    return Err(RosterError::Repeated(Text::excerpt(&header[earlier]), Text::excerpt(name)));
                }
                Some(None) => {}
            }
        }
        // A misspelt header must not give everyone every facility, or no limit.
        let missing = [(Column::Facility, "facility"), (Column::Limit, "limit")]
            .into_iter()
            .find(|(column, _)| !places.contains_key(column));
        if let (Some(unknown), Some((_, missing)), true) =
            (unused_columns.first(), missing, places.contains_key(&Column::Role))
        {
            return Err(RosterError::Doubtful { unknown: unknown.as_str().into(), missing });
        }
        Ok(Self {
            header,
            roster: Roster { has_limits: places.contains_key(&Column::Limit), ..Roster::default() },
            places,
            unused_columns,
            roles: Spellings::of(&known.roles),
            facilities: Spellings::of(&known.facilities),
            regions: Spellings::of(&known.regions),
            seen: BTreeMap::new(),
        })
    }

    /// Without the apostrophe that keeps a spreadsheet from taking it for a number or a formula.
    fn cell<'r>(&self, row: &'r StringRecord, column: Column) -> Result<Option<&'r str>, String> {
        let text = self.places.get(&column).and_then(|place| row.get(*place)).unwrap_or_default();
        if text.contains("E+") && text.replace(',', ".").parse::<f64>().is_ok() {
            return Err(format!("the spreadsheet has rounded a number to {text}; format the column as text"));
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err("it is not UTF-8; save the file as CSV UTF-8".into());
        }
        Ok(Some(text.strip_prefix('\'').unwrap_or(text)).filter(|text| !text.is_empty()))
    }

    fn add(&mut self, line: usize, row: &StringRecord) -> Result<(), String> {
        // As when 2,500 lacks its quotes, and would be read as 2.
        if row
            .iter()
            .enumerate()
            .any(|(place, cell)| !cell.is_empty() && self.header.get(place).is_none_or(str::is_empty))
        {
            return Err("a cell stands under no header; put a value that has a separator in quotes".into());
        }
        let person: PersonId = parsed("id", self.cell(row, Column::Id)?.ok_or("it has no id")?)?;
        let [name, email, phone] = [Column::Name, Column::Email, Column::Phone].map(|column| self.cell(row, column));
        if let Ok(Some(email)) = &email
            && (!email.contains('@') || email.contains([' ', ',', ';']))
        {
            return Err(format!("{:?} is not one email address", Text::excerpt(email)));
        }
        let contact = self.roster.people.entry(person.clone()).or_default();
        for (known, given) in [(&mut contact.name, name), (&mut contact.email, email), (&mut contact.phone, phone)] {
            let Some(given) = given? else { continue };
            let earlier = known.get_or_insert_with(|| given.into());
            if earlier.to_lowercase() != given.to_lowercase() {
                return Err(format!(
                    "{person} has {:?} here, but {:?} above",
                    Text::excerpt(given),
                    Text::excerpt(earlier)
                ));
            }
        }
        let member = self.membership(person, row)?;
        match self.cell(row, Column::Role)? {
            Some(role) => self.add_member(line, role, member),
            None if member.limit.is_some() => Err("it has a limit, but no role".into()),
            None => Ok(()),
        }
    }

    fn membership(&mut self, person: PersonId, row: &StringRecord) -> Result<Membership, String> {
        let mut member = Membership::new(person, None);
        member.limit = self.cell(row, Column::Limit)?.map(limit).transpose()?.flatten();
        // A facility says more than the region that it lies in.
        match (self.cell(row, Column::Facility)?, self.cell(row, Column::Region)?) {
            (Some(name), _) => match (self.regions.find(name)?, self.facilities.find(name)?) {
                (Some(_), Some(_)) => {
                    return Err(format!(
                        "{name} is both a facility and a region; if you mean the region, give it in a column region"
                    ));
                }
                (Some(region), None) => member.region = Some(region),
                (None, _) => member.facility = Some(self.facilities.learn("facility", name)?),
            },
            (None, Some(name)) => {
                let unknown = || format!("the rule book has no region {:?}", Text::excerpt(name));
                member.region = Some(self.regions.find(name)?.ok_or_else(unknown)?);
            }
            (None, None) => {}
        }
        Ok(member)
    }

    fn add_member(&mut self, line: usize, role: &str, member: Membership) -> Result<(), String> {
        let role = self.roles.learn("role", role)?;
        match self.seen.entry((role.clone(), Membership { limit: None, ..member.clone() })) {
            Entry::Occupied(first) if first.get().1 != member.limit => {
                return Err(format!(
                    "line {} gives {} another limit for the same role and place",
                    first.get().0,
                    member.person
                ));
            }
            entry => entry.or_insert((line, member.limit)),
        };
        self.roster.roles.entry(role).or_default().insert(member);
        Ok(())
    }
}

fn parsed<T: FromStr<Err = ValueError>>(what: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|cause| format!("its {what}: {cause}"))
}

/// Money has at most two decimals, so 2,500 and 2.500 can each be read in only one way.
fn limit(text: &str) -> Result<Option<Money>, String> {
    if ["unlimited", "noLimit"].iter().any(|word| is_same(word, text)) {
        return Ok(None);
    }
    let is_sum = |sum: &Money| {
        *sum >= Money::default() && sum.to_string().split('.').nth(1).is_none_or(|cents| cents.len() <= 2)
    };
    let found = numbers(text).into_iter().map(|(_, sum)| sum).find(is_sum);
    found
        .map(Some)
        .ok_or_else(|| format!("{:?} is not a limit like 2500.00; leave it empty for none", Text::excerpt(text)))
}

/// Names by their lower case.
struct Spellings<T>(BTreeMap<String, Vec<T>>);

impl<T: Clone + FromStr<Err = ValueError> + std::ops::Deref<Target = str>> Spellings<T> {
    fn of(names: &BTreeSet<T>) -> Self {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        names.iter().for_each(|name| all.entry(name.to_lowercase()).or_default().push(name.clone()));
        Self(all)
    }

    fn find(&self, name: &str) -> Result<Option<T>, String> {
        let alike = self.0.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice);
        match (alike.iter().find(|known| ***known == *name), alike) {
            (None, [one, other, ..]) => Err(format!("{name} could be {} or {}", &**one, &**other)),
            (exact, _) => Ok(exact.or(alike.first()).cloned()),
        }
    }

    /// A new name keeps the spelling that it first has in the file.
    fn learn(&mut self, what: &str, name: &str) -> Result<T, String> {
        let found = self.find(name)?.map_or_else(|| parsed(what, name), Ok)?;
        self.0.entry(name.to_lowercase()).or_insert_with(|| vec![found.clone()]);
        Ok(found)
    }
}
