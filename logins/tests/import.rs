//! Cookie files as exporters and editors leave them.
#![cfg(test)]

use chaperone_logins::import;

const LINE: &str = "shop.example\tFALSE\t/\tTRUE\t4102444800\tsid\tplanted";
const STATE: &str = r#"{"cookies": [{"name": "sid", "value": "planted", "domain": "shop.example", "path": "/", "expires": 4102444800}]}"#;

#[test]
fn every_spelling_of_an_expiry_means_the_same_in_both_formats() {
    for (written, meant) in
        [("0.0", -1.0), ("-1", -1.0), ("4102444800000", 4102444800.0), ("9223372036854775807", 253402300799.0)]
    {
        for file in [LINE, STATE] {
            assert_eq!(import(&file.replace("4102444800", written)).unwrap().cookies[0].expires, meant, "{written}");
        }
    }
}

#[test]
fn a_fault_is_named_and_nothing_is_quoted() {
    for (file, good, bad, cause) in [
        (LINE, "4102444800", "4,102,444,800", "line 1: the expiry"),
        (LINE, "4102444800", "NaN", "line 1: the expiry"),
        (LINE, "TRUE", "\"TRUE\"", "TRUE or FALSE, unquoted"),
        (LINE, "sid", "s\tid", "holds a tab"),
        (LINE, "\t", "    ", "tabs between"),
        (STATE, "shop.example", "https://shop.example", "cookie 1: the domain"),
        (STATE, "sid", r"sid\u0000", "control character"),
        (STATE, "4102444800", "\"planted\"", "a number was expected"),
        (STATE, r#""path": "/", "#, "", "missing field `path`"),
        (STATE, "}]", "},]", "trailing comma"),
        (STATE, r#"{"cookies": "#, "", "put the list of cookies in"),
    ] {
        let error = import(&file.replace(good, bad)).err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("planted"), "{error}");
    }
}
