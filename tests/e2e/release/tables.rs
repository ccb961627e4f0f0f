//! Exported tables, compared with what they held before.

use csv::StringRecord;

pub struct Table {
    header: StringRecord,
    rows: Vec<StringRecord>,
}

impl Table {
    pub fn read(text: &str) -> Self {
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let header = reader.headers().unwrap().clone();
        Self { header, rows: reader.records().map(Result::unwrap).collect() }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<&str> {
        let place = self.header.iter().position(|column| column == name);
        let place = place.unwrap_or_else(|| panic!("the column {name} is gone"));
        self.rows.iter().map(|row| &row[place]).collect()
    }

    /// Checks that every column has its name and place, and that no row is changed, added or lost.
    #[track_caller]
    pub fn assert_same_as(&self, released: &Self, what: &str) {
        let leading: StringRecord = self.header.iter().take(released.header.len()).collect();
        assert_eq!(leading, released.header, "the columns of {what}");
        assert_eq!(self.rows(), released.rows(), "the rows of {what}");
        self.assert_begins_with(released, what);
    }

    #[track_caller]
    pub fn assert_begins_with(&self, earlier: &Self, what: &str) {
        assert!(self.rows() >= earlier.rows(), "{what} has lost rows");
        // A hypervolume is measured from a reference point that moves with the front.
        for name in earlier.header.iter().filter(|&name| name != "hypervolume") {
            let cells = self.column(name).into_iter().zip(earlier.column(name));
            for (row, (present, before)) in cells.enumerate() {
                // A release wrote 0 for the score of an infeasible reply that had none.
                let was_made_up = ["score", "best", "mean"].contains(&name)
                    && before.parse() == Ok(0.0)
                    && earlier.column("violation")[row].parse() != Ok(0.0);
                assert!(
                    present == before || was_made_up && present.is_empty(),
                    "{name} in row {row} of {what} was `{before}`, and is `{present}`"
                );
            }
        }
    }
}
