//! Folders and archives: what is sent, what is kept, and what is refused.

use crate::support::{
    Finish, LOOPS_CSV, Scratch, as_known, browser::Browser, each, looplens, program, read,
    server::Server,
};
use flate2::{Compression, write::GzEncoder};
use looplens::import::{File, pack};
use serde_json::{Value, json};
use std::io::{Cursor, Write};

const PRIVATE: &str = "what must stay on the disk";
const PROFILE: &str = "\
    loop_id;module;function_name;source_info;level;time_p;time_s;time_s_max;\n\
    7;app;sweep;a.c:10-12;Innermost;80.00;4.00;4.10;\n";

fn experiment() -> Vec<File> {
    let private = [
        "sources/a.c",
        "binaries/app",
        "env_run_0.txt",
        "static_data/sources/notes.txt",
        "RESULTS/app_one_html/loop_7.html",
        ".git/index.html",
    ];
    let files = [("shared/lprof_npsu_run_0/lprof_loops.csv", PROFILE)]
        .into_iter()
        .chain(private.map(|path| (path, PRIVATE)));
    files
        .map(|(path, text)| File {
            path: format!("heat/{path}"),
            bytes: text.into(),
        })
        .collect()
}

fn zipped(files: &[File]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for file in files.iter().rev() {
        archive
            .start_file(&file.path, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(&file.bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn on_disk(scratch: &Scratch) -> std::path::PathBuf {
    experiment()
        .iter()
        .for_each(|file| drop(scratch.write(&file.path, &file.bytes)));
    scratch.path("heat")
}

fn stored_files(server: &Server) -> Vec<String> {
    server.get("/imports/1").select("a[href*='/files/']")
}

#[test]
fn a_folder_and_its_archives_are_one_import_of_only_what_is_needed() {
    let server = Server::start(&[]);
    let scratch = Scratch::new();
    let first = server
        .upload("name=heat.tgz", pack(&experiment()).unwrap())
        .expect(201)
        .json();
    assert_eq!(each(&first["runs"], "name"), json!(["heat"]));
    assert_eq!(
        stored_files(&server),
        ["heat/shared/lprof_npsu_run_0/lprof_loops.csv"]
    );
    assert_eq!(
        server.upload("", zipped(&experiment())).expect(200).json(),
        as_known(&first)
    );
    for path in [
        on_disk(&scratch),
        scratch.write("heat.zip", zipped(&experiment())),
    ] {
        assert_eq!(
            server.cli(&["upload", "--json"]).arg(path).json(),
            as_known(&first)
        );
    }
}

#[test]
fn the_command_line_sends_no_private_file() {
    let scratch = Scratch::new();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut upload = looplens();
    upload
        .env("LOOPLENS_URL", listener.local_addr().unwrap().to_string())
        .arg("upload")
        .arg(on_disk(&scratch));
    let sender = std::thread::spawn(move || upload.fails(1));
    let mut request = std::io::BufReader::new(listener.accept().unwrap().0);
    std::io::BufRead::lines(&mut request)
        .map(Result::unwrap)
        .find(String::is_empty);
    request
        .get_mut()
        .write_all(b"HTTP/1.1 100 Continue\r\n\r\n")
        .unwrap();
    let mut archive = tar::Archive::new(flate2::bufread::GzDecoder::new(request));
    let sent: Vec<_> = archive
        .entries()
        .unwrap()
        .map(|entry| entry.unwrap().path().unwrap().into_owned())
        .collect();
    drop(archive);
    assert_eq!(
        sent,
        [std::path::Path::new(
            "heat/shared/lprof_npsu_run_0/lprof_loops.csv"
        )]
    );
    sender.join().unwrap();
}

#[test]
fn the_browser_sends_only_what_a_folder_needs() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    let scratch = Scratch::new();
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/upload", server.url));
    browser.type_in("[webkitdirectory]", on_disk(&scratch).to_str().unwrap());
    assert!(
        browser
            .text("output:not(:empty)")
            .starts_with("Files to send: ")
    );
    browser.click("form[data-upload] .primary");
    browser.wait_for_address("/imports/1");
    assert_eq!(
        stored_files(&server),
        ["heat/shared/lprof_npsu_run_0/lprof_loops.csv"]
    );
    browser.assert_quiet_console();
}

#[test]
fn a_folder_without_a_profile_says_what_was_looked_for() {
    let scratch = Scratch::new();
    scratch.write("app/notes.txt", "nothing of interest");
    let message = looplens().arg("inspect").arg(scratch.path("app")).fails(1);
    assert!(
        message.contains("no profile in it") && message.contains("lprof_loops.csv"),
        "{message}"
    );
    scratch.write("app/results/loops.csv", LOOPS_CSV);
    assert_eq!(
        each(
            &looplens().arg("inspect").arg(scratch.path("app")).json()["runs"],
            "name"
        ),
        json!(["gcc_O3_DDR", "gcc_O3_HBM"])
    );
}

#[test]
fn a_damaged_archive_is_refused_wherever_the_damage_lies() {
    for archive in [pack(&experiment()).unwrap(), zipped(&experiment())] {
        let whole = read("a", &archive).unwrap();
        for at in (4..archive.len()).step_by(7) {
            assert!(read("a", &archive[..at]).is_err(), "cut at {at}");
            let mut garbled = archive.clone();
            garbled[at] ^= 0x55;
            assert!(
                read("a", garbled).map_or(true, |document| document.runs[0].loops
                    == whole.runs[0].loops),
                "garbled at {at}"
            );
        }
    }
}

/// A tar whose one entry holds this many MiB of zeros, from gzip members that repeat.
fn bomb(path: &str, kind: tar::EntryType, mebibytes: usize) -> Vec<u8> {
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let mut header = tar::Header::new_gnu();
    header.set_path(path).unwrap();
    header.set_entry_type(kind);
    header.set_size((mebibytes as u64) << 20);
    header.set_cksum();
    [
        gzip(header.as_bytes()),
        gzip(&vec![0; 1 << 20]).repeat(mebibytes),
    ]
    .concat()
}

#[test]
fn archive_bombs_are_refused_under_a_memory_cap() {
    let Some(prlimit) = program("prlimit") else {
        return;
    };
    let scratch = Scratch::new();
    let lying_zip = {
        let mut archive = zipped(&[File {
            path: "x/lprof_loops.csv".into(),
            bytes: vec![b'0'; 8 << 20],
        }]);
        let directory = archive
            .windows(4)
            .rposition(|mark| mark == b"PK\x01\x02")
            .unwrap();
        archive[directory + 24..directory + 28].copy_from_slice(&100u32.to_le_bytes());
        archive
    };
    for (archive, cause) in [
        (
            bomb("x/lprof_loops.csv", tar::EntryType::Regular, 3000),
            "the limit is 256 MiB",
        ),
        (
            bomb("x/core", tar::EntryType::Regular, 5000),
            "the limit is 4 GiB",
        ),
        (
            bomb("name", tar::EntryType::GNULongName, 3000),
            "header is larger than any real one",
        ),
        (lying_zip, "lprof_loops.csv"),
    ] {
        let mut capped = std::process::Command::new(&prlimit);
        capped
            .args([
                "--data=200000000",
                env!("CARGO_BIN_EXE_looplens"),
                "inspect",
            ])
            .arg(scratch.write("bomb", archive));
        let message = capped.fails(1);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn reimport_takes_todays_reading_and_keeps_ids_edits_and_deletions() {
    let server = Server::start(&[]);
    server
        .upload(
            "label=site=a",
            format!("{LOOPS_CSV}third,1,x.c,1,f,1,1,10,0,12.5,1\n"),
        )
        .expect(201);
    server
        .send(
            "PATCH",
            "/runs/1",
            json!({"name": "mine", "labels": {"memory": "CXL", "variant": null}}),
        )
        .expect(204);
    server.send("DELETE", "/runs/3", Value::Null).expect(204);
    let before = [server.json("/runs/1"), server.json("/runs/2")];

    // What an older, worse parser would have left behind.
    let Server {
        process, folder, ..
    } = server;
    drop(process);
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let db = sqlx::SqlitePool::connect(folder.path("data/looplens.db").to_str().unwrap())
            .await
            .unwrap();
        let worsen = "UPDATE run_bodies SET parsed = json_set(parsed, '$.loops', json('[]')); \
            UPDATE runs SET labels = '{}' WHERE id = 2";
        sqlx::raw_sql(worsen).execute(&db).await.unwrap();
        db.close().await;
    });
    let server = Server::start_in(folder, "127.0.0.1:0", &[]);
    assert_eq!(server.json("/runs/1")["loops"], json!([]));
    assert_eq!(
        server.cli(&["reimport"]).succeeds(),
        "run\t1\tmine\nrun\t2\tgcc_O3_HBM\n"
    );
    assert_eq!([server.json("/runs/1"), server.json("/runs/2")], before);
}
