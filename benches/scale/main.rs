//! The server on a generated store, as ratios from one run. Needs `python3` with pandas, and 5 GB
//! under TMPDIR.

mod shapes;

use anyhow::{Context, Result, ensure};
use looplens::model::timing::median;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use std::{
    fmt::Write as _,
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
    time::Instant,
};

const TOKEN: &str = "the-token-of-the-benchmark";
const LOOPS: u32 = 1000;
const CONFIGURATIONS: [&str; 10] = [
    "gcc_O3_DDR",
    "gcc_O3_HBM",
    "clang_O3_DDR",
    "clang_O3_HBM",
    "icx_O3_DDR",
    "icx_O3_HBM",
    "aocc_O3_DDR",
    "aocc_O3_HBM",
    "nvc_O3_DDR",
    "nvc_O3_HBM",
];
const FIGURES: &str = "max_time_s,wall_time_s,coverage_pct,vec_ratio_pct,vec_len_use_pct,gflops";
const ROUNDS: usize = 31;
const READERS: usize = 32;
const UPLOADS_AMONG_READERS: u32 = 40;

/// One commit's profiles. A few loops are hot, and each run has its own noise.
fn profiles(commit: u32, runs: usize, loops: u32) -> String {
    let mut random = StdRng::seed_from_u64(commit.into());
    let mut csv = format!("run,asm_id,file,line,function,{FIGURES}\n");
    for run in &CONFIGURATIONS[..runs] {
        let speed = |rank: u32| {
            if run.ends_with("HBM") && rank % 3 == 1 {
                2.0
            } else {
                1.0
            }
        };
        let times =
            Vec::from_iter((1..=loops).map(|rank| {
                40.0 / f64::from(rank) / speed(rank) * random.random_range(0.95..1.05)
            }));
        let total = times.iter().sum::<f64>() * 1.05;
        for (id, time) in times.iter().enumerate() {
            let file = id / 50;
            let line = 20 + id % 50 * 30;
            let function = id / 4;
            let most = time * 1.1;
            let coverage = time / total * 100.0;
            let vector = id % 5 * 25;
            let gflops = 200.0 / (id + 1) as f64 / time;
            let place = format!("solver_{file}.c,{line},relax_{function}");
            let figures = format!("{most:.4},{time:.4},{coverage:.3},{vector},25,{gflops:.2}");
            writeln!(csv, "{run},{id},{place},{figures}").expect("a string takes any text");
        }
    }
    csv
}

struct Server {
    process: Child,
    url: String,
    client: ureq::Agent,
    _folder: tempfile::TempDir,
}

impl Server {
    /// With ten runs for each commit. The newest commit is 0 in every store, so that pages hold the
    /// same figures.
    fn holding(commits: u32) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let binary = std::env::var_os("LOOPLENS_BENCH_BINARY");
        let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_looplens").into()));
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--data"])
            .arg(folder.path())
            .env("LOOPLENS_TOKEN", TOKEN);
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let link = BufReader::new(process.stdout.take().context("no stdout")?)
            .lines()
            .next()
            .context("no server")??;
        let url = link
            .split_once("/signin")
            .context("no sign-in link")?
            .0
            .to_owned();
        let client = ureq::Agent::config_builder().proxy(None).build().into();
        let server = Self {
            process,
            url,
            client,
            _folder: folder,
        };
        for commit in (0..commits).rev() {
            server.upload(commit, &profiles(commit, CONFIGURATIONS.len(), LOOPS))?;
        }
        Ok(server)
    }

    /// This and `get` give the seconds until the whole answer is there.
    fn upload(&self, commit: u32, csv: &str) -> Result<f64> {
        let start = Instant::now();
        let url = format!(
            "{}/api/v1/imports?project=app&label=commit=c{commit:06}",
            self.url
        );
        self.client
            .post(url)
            .header("authorization", format!("Bearer {TOKEN}"))
            .send(csv)?
            .body_mut()
            .read_to_vec()?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn get(&self, path: &str, expected: &str) -> Result<f64> {
        let start = Instant::now();
        let request = self.client.get(format!("{}{path}", self.url));
        let mut answer = request
            // pandas does not compress its table either.
            .header("accept-encoding", "identity")
            .header("authorization", format!("Bearer {TOKEN}"))
            .call()
            .context(path.to_owned())?;
        let page = answer.body_mut().with_config().read_to_string()?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(page.contains(expected), "{path} lacks {expected}");
        Ok(seconds)
    }

    fn peak_mb(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        Ok(peak.context("no peak memory")?.parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

type Page = (String, &'static str);

/// The compare page, the run list, a search and a history.
fn pages(commits: u32) -> [Page; 4] {
    let newest =
        Vec::from_iter((1..=6).map(|run| (10 * (commits - 1) + run).to_string())).join(",");
    [
        (format!("/compare?runs={newest}"), "solver_0.c:20"),
        ("/runs?project=app".into(), "c000000"),
        ("/runs?q=c000007+hbm".into(), "clang_O3_HBM"),
        (
            "/history?project=app&loop=solver_0.c:20".into(),
            "clang_O3_HBM",
        ),
    ]
}

/// The medians of two measures that take turns, after one turn to warm up.
fn in_turns(
    mut a: impl FnMut() -> Result<f64>,
    mut b: impl FnMut() -> Result<f64>,
) -> Result<[f64; 2]> {
    let (a, b): (Vec<f64>, Vec<f64>) = (0..=ROUNDS)
        .map(|_| Ok((a()?, b()?)))
        .collect::<Result<_>>()?;
    Ok([a, b].map(|times| median(&times[1..]).unwrap_or(f64::NAN) * 1e3))
}

/// Prints a row, and gives whether it reaches its aim.
fn row(work: &str, [a, b]: [f64; 2], unit: &str, most: f64) -> bool {
    println!(
        "| {work} | {a:.1} {unit} | {b:.1} {unit} | {:.3} | {} |",
        a / b,
        if most.is_finite() {
            format!("{most:.3}")
        } else {
            String::new()
        }
    );
    a / b <= most
}

fn beside_pandas(server: &Server, (path, _): &Page) -> Result<bool> {
    let csv = tempfile::NamedTempFile::new()?;
    fs::write(&csv, profiles(0, 6, LOOPS))?;
    let mut python = Command::new("python3");
    python
        .args(["-c", include_str!("with_pandas.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut python = python.spawn().context("cannot start python3")?;
    let (mut orders, answers) = python
        .stdin
        .take()
        .zip(python.stdout.take())
        .context("no pipes")?;
    let mut answers = BufReader::new(answers).lines();
    let mut pandas = move |columns: &str| {
        writeln!(orders, "{}\t{columns}", csv.path().display())?;
        Ok(answers.next().context("pandas gave no answer")??.parse()?)
    };
    let unfolded = format!("{path}&limit={LOOPS}");
    let all_rows = || server.get(&unfolded, "solver_19.c:1490");
    let reached = row(
        "All 1,000 rows, against pandas on their six figures",
        in_turns(all_rows, || pandas(FIGURES))?,
        "ms",
        1.0 / 15.0,
    );
    row(
        "The same, against pandas on the time alone",
        in_turns(all_rows, || pandas("wall_time_s"))?,
        "ms",
        f64::INFINITY,
    );
    drop(pandas);
    python.wait()?;
    Ok(reached)
}

/// The milliseconds of one import, and the megabytes that it adds to a fresh server.
fn import(loops: u32) -> Result<[f64; 2]> {
    let csv = profiles(0, 1, loops);
    let once = |_| {
        let server = Server::holding(0)?;
        let idle = server.peak_mb()?;
        Ok((server.upload(0, &csv)? * 1e3, server.peak_mb()? - idle))
    };
    let (times, sizes): (Vec<f64>, Vec<f64>) = (0..7).map(once).collect::<Result<_>>()?;
    Ok([times, sizes].map(|values| median(&values).unwrap_or(f64::NAN)))
}

/// Gives how many pages were read.
fn crowd(server: &Server, commits: u32) -> Result<usize> {
    let is_over = AtomicBool::new(false);
    let mut pages = pages(commits);
    // The uploads push the first page of the list on.
    pages[1].1 = "clang_O3_HBM";
    let read = |reader: usize| {
        let turns = pages
            .iter()
            .cycle()
            .skip(reader)
            .take_while(|_| !is_over.load(SeqCst));
        turns
            .map(|(path, expected)| server.get(path, expected).map(|_| 1))
            .sum::<Result<usize>>()
    };
    thread::scope(|scope| {
        let readers = Vec::from_iter((0..READERS).map(|reader| scope.spawn(move || read(reader))));
        let upload = |commit| {
            server
                .upload(commit, &profiles(commit, CONFIGURATIONS.len(), LOOPS))
                .map(drop)
        };
        let uploaded = (commits..commits + UPLOADS_AMONG_READERS).try_for_each(upload);
        is_over.store(true, SeqCst);
        uploaded.and(
            readers
                .into_iter()
                .map(|reader| reader.join().expect("a reader does not panic"))
                .sum(),
        )
    })
}

fn main() -> Result<()> {
    let commits =
        std::env::var("LOOPLENS_BENCH_RUNS").map_or(Ok(10_000), |runs| runs.parse::<u32>())? / 10;
    let small = Server::holding(10)?;
    let small_pages = pages(10);
    println!("| Work | Measured | Against | Ratio | At most |\n|---|---:|---:|---:|---:|");
    let mut reached = beside_pandas(&small, &small_pages[0])?;
    let many = import(100 * LOOPS)?;
    let few = import(10 * LOOPS)?;
    reached &= row(
        "Importing 100,000 loops, against 10,000",
        [many[0], few[0]],
        "ms",
        12.0,
    );
    reached &= row("The memory that this adds", [many[1], few[1]], "MB", 12.0);

    reached &= shapes::growth()?;

    let large = Server::holding(commits)?;
    let large_pages = pages(commits);
    let time = |server: &Server, (path, expected): &Page| server.get(path, expected);
    for (index, name) in ["Compare page", "Run list", "Search"].iter().enumerate() {
        let times = in_turns(
            || time(&large, &large_pages[index]),
            || time(&small, &small_pages[index]),
        )?;
        reached &= row(
            &format!("{name} among {} runs, against 100", commits * 10),
            times,
            "ms",
            1.5,
        );
    }
    let times = in_turns(
        || time(&large, &large_pages[3]),
        || time(&large, &large_pages[0]),
    )?;
    reached &= row(
        "A loop's history over 1,000 runs, against the compare page",
        times,
        "ms",
        5.0,
    );
    let read = crowd(&large, commits)?;
    let peak = large.peak_mb()?;
    println!(
        "\n{READERS} readers got {read} pages during {UPLOADS_AMONG_READERS} uploads, without an \
         error. The server's peak: {peak:.0} MB."
    );
    shapes::refusal()?;
    ensure!(reached && peak < 300.0, "an aim was missed");
    Ok(())
}
