use std::str::FromStr;

use jiff::tz::{TimeZone, TimeZoneDatabase};
use serde::{Deserialize, Serialize};
use windows_timezones::WindowsTimezone;

use crate::{Text, ValueError};

/// A time zone, given by its IANA or Windows name and stored by its IANA name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Zone(TimeZone);

impl Zone {
    /// The same as when a book names it, which gives Etc/UTC.
    pub fn utc() -> Self {
        "UTC".parse().unwrap_or(Self(TimeZone::UTC))
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn rules(&self) -> &TimeZone {
        &self.0
    }
}

impl FromStr for Zone {
    type Err = ValueError;

    fn from_str(name: &str) -> Result<Self, ValueError> {
        let name = name.trim();
        let iana = name.parse().map_or(name, |windows: WindowsTimezone| windows.tzdb_id());
        // The bundled database, so that every instance computes the same deadline.
        let zone = TimeZoneDatabase::bundled().get(iana).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or_else(|| ValueError::UnknownZone(Text::excerpt(name)))
    }
}

impl TryFrom<String> for Zone {
    type Error = ValueError;

    fn try_from(name: String) -> Result<Self, ValueError> {
        name.parse()
    }
}

impl From<Zone> for String {
    fn from(zone: Zone) -> Self {
        zone.name().into()
    }
}
