use crate::support::{LOOPS_CSV, browser::Browser, repository, server::Server};
use serde_json::json;

#[test]
fn a_user_goes_from_the_empty_dashboard_to_a_comparison() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    browser.open(&server.sign_in_link);
    assert!(
        browser
            .text(".command")
            .contains(&format!("{}/api/v1/imports", server.url))
    );

    browser.click("a.primary");
    browser.type_in(
        "input[type=file]",
        repository("tests/fixtures/loops.csv").to_str().unwrap(),
    );
    browser.click("form[data-upload] .primary");
    browser.wait_for_address("/imports/1");
    browser.click("a.primary");
    assert_eq!(browser.text(".loop td.faster"), "2.60 s ▲ 2.5× faster");

    assert_eq!(browser.text(".detail"), "");
    browser.click(".loop summary");
    assert!(
        browser
            .text(".detail")
            .contains("12 0.55 s 0.50 s 5.00% 0.00% 12.50% 4.25")
    );
    browser.wait_for_address("open=stencil.c:40");

    browser.click("option[value=gflops]");
    browser.wait_for_address("metric=gflops");
    assert_eq!(browser.text(".loop td.faster .value"), "25.0");

    browser.click("nav a[href='/runs']");
    browser.click("[data-tick-all]");
    browser.click("[data-picked]");
    browser.wait_for_address("/compare?runs=1,2");
    browser.assert_quiet_console();
}

#[test]
fn a_dropped_file_is_uploaded() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&[]);
    browser.open(&server.sign_in_link);
    browser.open(&format!("{}/upload", server.url));
    browser.run(&format!(
        "const dataTransfer = new DataTransfer();
         dataTransfer.items.add(new File([{}], 'dropped.csv'));
         document.querySelector('.drop')
             .dispatchEvent(new DragEvent('drop', {{dataTransfer, bubbles: true}}));",
        json!(LOOPS_CSV)
    ));
    browser.click("form[data-upload] .primary");
    browser.wait_for_address("/imports/1");
    assert!(browser.text("main").contains("dropped.csv"));
}

#[test]
fn six_runs_fit_the_window_and_the_header_sticks() {
    let Some(browser) = Browser::start() else {
        return;
    };
    let server = Server::start(&["--demo"]);
    browser.open(&server.sign_in_link);
    browser.find(".comparison");
    let seen = browser.run(
        "const sheet = document.querySelector('.comparison');
         sheet.scrollTop = 300;
         const offset = sheet.querySelector('thead').getBoundingClientRect().top
             - sheet.getBoundingClientRect().top;
         return [sheet.scrollWidth <= sheet.clientWidth, sheet.scrollTop > 0,
             Math.abs(offset) < 3];",
    );
    assert_eq!(seen, json!([true, true, true]));
    browser.assert_quiet_console();
}
