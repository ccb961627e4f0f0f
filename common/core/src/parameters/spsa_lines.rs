//! Parameters as the SPSA input of OpenBench (`name, int, value, min, max, c_end, r_end`) and of
//! Fishtest (the same without the type).

use serde_json::{Map, Value, json};

use super::{Parameter, Parameters, ValueType};
use crate::input::{Invalid, Node, Source};

const FORM: &str =
    "write `name, int, value, min, max, c_end, r_end`; the type may be `float`, or left out";
/// Where a parameter has none, these are what Stockfish suggests for `c_end` and `r_end`.
const SPREADS_IN_RANGE: f64 = 20.0;
const USUAL_RATE: f64 = 0.002;

/// The table of parameters that a file stands for.
pub fn read(source: &Source) -> Result<Value, Invalid> {
    let (mut table, mut end) = (Map::new(), 0);
    for line in source.text().split_inclusive('\n') {
        let span = end..end + line.trim_end().len();
        end += line.len();
        let blame = |error| source.blame(span.clone(), error);
        let Some((name, declaration)) = read_line(line).map_err(blame)? else { continue };
        Parameter::read(name.clone(), &Node::root(declaration.clone())).map_err(blame)?;
        if table.insert(name.clone(), declaration).is_some() {
            return Err(blame(Invalid::given_twice(&name)));
        }
    }
    if table.is_empty() {
        return Err(Invalid::new(format!("`{}` has no parameters", source.name()), FORM));
    }
    Ok(table.into())
}

/// `None` for a blank line, a comment or a header.
fn read_line(line: &str) -> Result<Option<(String, Value)>, Invalid> {
    let line = line.trim();
    let line = [" #", "\t#", " //", "\t//"]
        .iter()
        .fold(line, |line, mark| line.split(mark).next().unwrap_or(line));
    let fields = line.trim().trim_end_matches([',', ' ']).split(',');
    let fields: Vec<&str> = fields.map(|field| field.trim().trim_matches('"').trim()).collect();
    let is_header =
        fields[0].eq_ignore_ascii_case("name") && !line.contains(|c: char| c.is_ascii_digit());
    if fields == [""] || line.starts_with('#') || line.starts_with("//") || is_header {
        return Ok(None);
    }
    let (is_integer, numbers) = match fields[1..] {
        [kind, ref numbers @ ..] if kind.starts_with(char::is_alphabetic) => {
            let kinds = [("int", true), ("float", false)];
            (Some(Node::root(kind.into()).choice(&kinds)?), numbers)
        }
        ref numbers => (None, numbers),
    };
    let number = |text: &&str| {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| Invalid::new(format!("`{text}` is not a number"), FORM))
    };
    let numbers = numbers.iter().map(number).collect::<Result<Vec<_>, _>>()?;
    let [value, min, max, c_end, r_end] = numbers[..] else {
        return Err(Invalid::new(format!("this line has {} numbers, not 5", numbers.len()), FORM));
    };
    if c_end <= 0.0 {
        return Err(Invalid::new(
            format!("`c_end` is {c_end}"),
            "write about a twentieth of the range",
        ));
    }
    // Fishtest tunes only integers, though it leaves their values unrounded. A step below a half moves none.
    let looks_whole = min.fract() == 0.0 && max.fract() == 0.0 && c_end >= 0.5;
    let (kind, [start, min, max]) = match is_integer.unwrap_or(looks_whole) {
        true => ("int", [value.round(), min.ceil(), max.floor()].map(|whole| json!(whole as i64))),
        false => ("real", [value, min, max].map(Value::from)),
    };
    let declaration = json!({ "type": kind, "start": start, "min": min, "max": max, "spread": c_end, "r_end": r_end });
    Ok(Some((fields[0].into(), declaration)))
}

impl Parameters {
    /// OpenBench's lines, which start from these genes. Each element of a list gets one, and choices,
    /// orderings and inactive parameters none.
    pub fn spsa_lines(&self, genes: &[f64]) -> Vec<String> {
        let mut lines = Vec::new();
        for (parameter, genes) in self.split(genes) {
            let kind = match parameter.value_type {
                ValueType::Integer => "int",
                ValueType::Real => "float",
                _ => continue,
            };
            let elements =
                parameter.elements.iter().flat_map(|run| std::iter::repeat_n(run, run.count));
            for (at, (element, value)) in elements.zip(genes.unwrap_or_default()).enumerate() {
                let (name, (min, max)) = (parameter.column(at), element.values.gene.bounds());
                let c_end = element.spread.unwrap_or(if min < max {
                    (max - min) / SPREADS_IN_RANGE
                } else {
                    1.0
                });
                let r_end = parameter.r_end.unwrap_or(USUAL_RATE);
                lines.push(format!("{name}, {kind}, {value}, {min}, {max}, {c_end}, {r_end}"));
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::notation::Notation;

    fn lines_of(text: &str) -> Result<Vec<String>, Invalid> {
        let table = read(&Source::decode("tune.txt", text.as_bytes())?)?;
        let parameters = Parameters::read(&Node::root(table), None)?;
        Ok(parameters.spsa_lines(&parameters.usual_start().unwrap()))
    }

    #[test]
    fn pasted_lines_read_like_clean_ones() {
        let clean = [
            "Shelter[0][1], int, 13, -64, 96, 8, 0.002",
            "King Safety, float, 0.5, 0, 2, 0.05, 0.01",
        ];
        for text in [
            &clean.join("\n"),
            "\u{feff}Shelter[0][1],INT,13.0,-64.0,96.0,8.0,0.0020\r\n\r\n\"King Safety\",Float,.5,0,2,5e-2,0.01,\r\n",
            "name, value, min, max, c_end, r_end\n# pawns\n Shelter[0][1],12.73,-64,96,8,0.002 // was 9\n\
             King Safety,\t0.5, 0, 2, 0.05, 0.01 # new\n",
        ] {
            assert_eq!(lines_of(text).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn a_line_without_a_type_is_real_if_its_step_is_too_small_for_an_integer() {
        assert_eq!(lines_of("A,1,0,2,0.05,0.002").unwrap(), ["A, float, 1, 0, 2, 0.05, 0.002"]);
    }

    #[test]
    fn a_bad_line_is_shown_with_its_fault() {
        for (line, fault) in [
            ("b, int, 1, 0, 9, 1", "4 numbers"),
            ("b", "0 numbers"),
            ("b, int, 1, 0, 9x, 1, 0.002", "`9x`"),
            ("b, spin, 1, 0, 9, 1, 0.002", "float"),
            ("b, int, 10, 0, 9, 1, 0.002", "10"),
            ("b, int, 1, 9, 0, 1, 0.002", "swap"),
            ("b, int, 1, 0, 9, 0, 0.002", "c_end"),
            ("a, int, 1, 0, 9, 1, 0.002", "twice"),
        ] {
            let error = lines_of(&format!("a, 1, 0, 9, 1, 0.002\n{line}")).unwrap_err().to_string();
            assert!(error.contains("tune.txt:2") && error.contains(fault), "{error}");
        }
        assert!(lines_of("\n").unwrap_err().to_string().contains("no parameters"));
    }
}
