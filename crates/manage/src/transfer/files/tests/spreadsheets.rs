//! Tests of workbooks, and of numbers and dates as spreadsheets write them.

use std::io::Write;

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::*;
use crate::Change;

/// Returns each link's row number, code, clicks and time of creation.
fn summaries(file: &[u8]) -> Vec<(u64, String, u64, String)> {
    let summary = |(row, entry): (u64, Result<Entry, Refusal>)| {
        let entry = entry.unwrap();
        (row, entry.request.alias.unwrap(), entry.clicks, entry.created_at.unwrap().to_string())
    };
    rows(file).into_iter().map(summary).collect()
}

fn expected() -> [(u64, String, u64, String); 1] {
    [(3, "007".to_owned(), 1_200, "2024-03-04T12:00:00Z".to_owned())]
}

/// Builds an `.xlsx` file with a sheet of notes, followed by the named sheets. Each of those has a
/// title, headings and one link.
fn excel(sheets: &[&str]) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "Notes on the campaign").unwrap();
    for name in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        let noon = ExcelDateTime::parse_from_str("2024-03-04 12:00").unwrap();
        sheet.write(0, 0, "Spring").unwrap();
        sheet.write_row(1, 1, ["Long\nURL", "Code", "Clicks", "Created"]).unwrap();
        sheet.write_row(2, 1, ["https://example.com/", "007"]).unwrap().write(2, 3, 1_200).unwrap();
        sheet.write_with_format(2, 4, noon, &Format::new().set_num_format("m/d/yy h:mm")).unwrap();
    }
    book.save_to_buffer().unwrap()
}

/// Builds an `.ods` file with one sheet, whose rows are given as XML.
fn open_document(rows: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="Links">{rows}</table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>"),
        ("content.xml", &content),
    ] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn cell(text: &str) -> String {
    format!(
        r#"<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>"#
    )
}

#[test]
fn a_workbook_reads_the_same_as_its_csv() {
    let headings = ["URL", "Code", "Clicks", "Created"].map(cell).concat();
    let rows = format!(
        r#"<table:table-row>{}</table:table-row><table:table-row>{headings}</table:table-row>
           <table:table-row>{}{}<table:table-cell office:value-type="float" office:value="1200"/><table:table-cell office:value-type="date" office:date-value="2024-03-04T12:00:00"/><table:table-cell table:number-columns-repeated="16000"/></table:table-row>
           <table:table-row table:number-rows-repeated="1048000"><table:table-cell table:number-columns-repeated="16384"/></table:table-row>"#,
        cell("Spring"),
        cell("https://example.com/"),
        cell("007"),
    );
    let csv = "Spring;;;\nURL;Code;Clicks;Created\nhttps://example.com/;007;1,2E+03;45355,5";

    assert_eq!(summaries(&excel(&["Links"])), expected());
    assert_eq!(summaries(&open_document(&rows)), expected());
    assert_eq!(summaries(csv.as_bytes()), expected());
}

#[test]
fn of_several_sheets_with_urls_one_must_be_named() {
    let file = excel(&["Spring", "Autumn"]);
    let named = |name: &str| {
        read_with(&file, &FileOptions { sheet: Some(name.into()), ..Default::default() })
    };

    assert!(
        refusal(&file)
            .detail
            .contains(r#""Spring", "Autumn" all have URLs. Name one with `sheet`"#)
    );
    assert_eq!(named("autumn").unwrap().0.len(), 1);
    assert!(named("Winter").unwrap_err().detail.contains("\"Autumn\""));
}

#[test]
fn a_small_workbook_that_expands_to_a_huge_one_is_refused() {
    let wide =
        cell("x").replace("cell office", r#"cell table:number-columns-repeated="9000" office"#);
    for rows in [
        format!(
            r#"<table:table-row table:number-rows-repeated="1000000">{wide}</table:table-row>"#
        ),
        format!("<table:table-row>{}</table:table-row>", cell(r#"<text:s text:c="2000000000"/>"#)),
    ] {
        assert_eq!(refusal(open_document(&rows)).reason, crate::Reason::TooLarge);
    }
}

#[test]
fn an_expiry_date_means_the_end_of_that_day_in_the_given_zone() {
    let options = FileOptions { zone: Some("America/New_York".into()), ..Default::default() };
    let file =
        "URL;Valid from;Valid until\na.example;31.12.2026;31.12.2026\na.example;;31.12.2026 18:00";

    let rows = read_with(file, &options).unwrap().0;

    let [day, hour] = [0, 1].map(|index| &rows[index].1.as_ref().unwrap().request.options);
    let time = |text: &str| Change::Set(text.parse().unwrap());
    assert_eq!(day.starts_at, time("2026-12-31T05:00:00Z"));
    assert_eq!(day.expires_at, time("2027-01-01T05:00:00Z"));
    assert_eq!(hour.expires_at, time("2026-12-31T23:00:00Z"));
}
