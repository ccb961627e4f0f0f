use super::*;

fn height(text: &str) -> Result<u32, Invalid> {
    Source::new("a.toml", text).read_toml(|root| {
        let mut table = root.table()?.required("problem", "The problem")?.table()?;
        let height = table.integer("height", 10, 4..=20, "Rows")?;
        table.finish()?;
        Ok(height)
    })
}

#[test]
fn a_bad_value_shows_its_line_and_the_fix() {
    let expected = "problem.height: 0 is not allowed here\n  --> a.toml:2:10\n  2 | height = 0\n    |          ^\n  \
                    help: write a whole number from 4 to 20";
    assert_eq!(height("[problem]\nheight = 0\n").unwrap_err().to_string(), expected);
}

#[test]
fn an_unknown_key_gets_the_nearest_name() {
    let error = height("[problem]\n\nhieght = 5").unwrap_err().to_string();
    assert!(error.contains("a.toml:3:1") && error.contains("did you mean `height`?"), "{error}");
}

#[test]
fn nan_and_doubled_keys_are_refused() {
    assert!(
        height("[problem]\nheight = nan").unwrap_err().to_string().contains("2 | height = nan")
    );
    assert!(height("[problem]\nheight = 5\nHeight = 6").unwrap_err().to_string().contains("twice"));
}

#[test]
fn files_read_alike_however_they_were_saved() {
    assert_eq!(height("\u{feff}\r\n[Problem]\r\n\r\nHEIGHT = 1.2e1\r\n").unwrap(), 12);
    let utf16: Vec<u8> = "\u{feff}é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Source::decode("a", &utf16).unwrap().text(), "é\n");
}

#[test]
fn json_errors_point_at_the_value() {
    let source = Source::new("g.json", "{\"a\": [1,\n  \"x\"]}");
    let read = |root: Node| root.table()?.required("a", "A list")?.list()?[1].number(0.0..=1.0);
    let error = source.read_json(read).unwrap_err().to_string();
    assert!(error.starts_with("a.1: \"x\" is not allowed here\n  --> g.json:2:3"), "{error}");
}

#[test]
fn a_bundle_serves_what_was_read_and_never_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("set")).unwrap();
    std::fs::write(folder.path().join("set/a"), "one").unwrap();
    std::fs::write(folder.path().join("b"), "two").unwrap();
    let disk = Files::on_disk(folder.path());
    assert_eq!(disk.listing("set/").unwrap().files, ["set/a"]);
    disk.read("set/a").unwrap();

    let sent = Files::bundled(disk.into_bundle());
    assert_eq!(
        (sent.listing("set").unwrap().files, sent.read("set/a").unwrap()),
        (vec!["set/a".into()], b"one".into())
    );
    assert!(sent.read(folder.path().join("b").to_str().unwrap()).is_err());
}

#[test]
fn control_characters_never_reach_a_terminal() {
    assert_eq!(printable("a\u{1b}[2J\r\nb"), "a\u{fffd}[2J\nb");
}

fn excerpt_of(text: &str, blamed: &str) -> String {
    let start = text.find(blamed).unwrap();
    let error = Invalid::new("bad", "mend it");
    Source::new("a", text).blame(start..start + blamed.len(), error).to_string()
}

#[test]
fn the_mark_lines_up_after_wide_and_replaced_characters() {
    let expected =
        "bad\n  --> a:1:7\n  1 | 石头\u{fffd} = 剪刀!\n    |         ^^^^\n  help: mend it";
    assert_eq!(excerpt_of("石头\u{1b}\t= 剪刀!", "剪刀"), expected);
}

#[test]
fn a_line_of_megabytes_gives_a_short_excerpt_with_the_true_column() {
    let half = "1,".repeat(2_000_000);
    let error = excerpt_of(&format!("[{half}x,{half}1]"), "x");
    let rows: Vec<&str> = error.lines().collect();
    assert!(error.len() < 300 && rows[1] == "  --> a:1:4000002", "{error}");
    assert_eq!(rows[2].find('x').unwrap(), rows[3].find('^').unwrap());
}

proptest::proptest! {
    #[test]
    fn any_span_of_any_text_gives_one_printable_marked_line(
        text in "[ \u{3000}]{0,70}[a \t\n\u{1b}\u{9b}é石\u{301}\u{200d}\u{202e}\u{3000}]{0,150}",
        start in 0..400usize,
        length in 0..400usize,
    ) {
        let error = Source::new("a", &text).blame(start..start + length, Invalid::new("", ""));
        let error = error.to_string();
        assert!(error.lines().count() == 5 && error.contains('^'), "{error}");
        assert_eq!(error, printable(&error));
    }
}
