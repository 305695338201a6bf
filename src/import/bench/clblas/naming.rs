//! What a sweep measured. Its columns say little: the device is "gpu", and the version is only in
//! the path.

use super::{FILE, Sweep};
use crate::{
    import::{patterns::patterns, stem},
    model::{Role, Series, labels, units::GFLOPS},
};

/// What the scripts write when they are told no library.
const DEFAULT_LIBRARY: &str = "clblas";

patterns! {
    ROUTINE = concat!(
        r"^([hsdcz])((?:g[eb]|s[ybp]|h[ebp]|t[rbp])[a-z2]+",
        r"|axpy|dot|scal|copy|swap|nrm2|asum)$",
    );
    LIBRARY = r"(?:cl|cu|roc|hip|open)blas";
    /// With the folder that follows, which in clBLAS's own layout is the device.
    RELEASE = r"([a-z]+blas)[_ -]?v?([0-9]+(?:\.[0-9]+)+)(?:[/\\-]([a-z][^/\\-]*)[/\\-])?";
    /// The look of a model's name: K40, W9100, MI250X.
    MODEL = r"^([a-z]{1,3})[0-9]{2,5}[a-z]{0,2}$";
}
/// Number formats, compilers and counters have that look too.
const NOT_MODELS: [&str; 9] = ["fp", "bf", "tf", "int", "avx", "gcc", "icc", "run", "rev"];

pub fn describe(sweep: &Sweep, fixed_sizes: &str) -> Series {
    let label = sweep.setting("label").to_lowercase();
    let path = sweep.setting(FILE).to_lowercase();
    let file_name = stem(&path);
    let device = model_in(&label)
        .or_else(|| device_folder(&path))
        .or_else(|| model_in(file_name));
    let is_constant = sweep.rows.iter().all(|row| row.rate == sweep.rows[0].rate);
    let mut series = Series::of("clBLAS", "", "performance", GFLOPS);
    if is_constant
        && words(&label)
            .chain(words(file_name))
            .any(|word| word == "peak")
    {
        let rest_of_label = label.strip_suffix(" peak").map(str::to_uppercase);
        describe_peak(&mut series, device.or(rest_of_label), file_name);
    } else {
        let routine = describe_routine(&mut series, sweep);
        let library = describe_library(&mut series, sweep, &label, &path);
        set(&mut series, labels::DEVICE, device.as_deref());
        let machine = device.as_deref().unwrap_or(sweep.setting("label"));
        let release;
        let mut origin = match &library.version {
            Some(version) => {
                release = format!("{} {version}", library.name);
                vec![&release, machine]
            }
            // Two releases can agree in every column, which leaves their files' names to tell them
            // apart.
            None => vec![&library.name, machine, stem(sweep.setting(FILE))],
        };
        origin.retain(|part| !part.is_empty());
        series.name = format!("{routine}{fixed_sizes} ({})", origin.join(", "));
    }
    series
}

fn set(series: &mut Series, key: &str, value: Option<&str>) {
    if let Some(value) = value.filter(|value| !value.is_empty()) {
        series.labels.insert(key.to_owned(), value.to_owned());
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric())
}

/// Peak files of either precision say "dgemm".
fn describe_peak(series: &mut Series, device: Option<String>, stem: &str) {
    let precision = words(stem).find_map(|word| match word {
        "hp" | "half" | "fp16" => Some("half"),
        "sp" | "single" | "fp32" => Some("single"),
        "dp" | "double" | "fp64" => Some("double"),
        _ => None,
    });
    set(series, labels::DEVICE, device.as_deref());
    set(series, labels::PRECISION, precision);
    series.role = Some(Role::Ceiling);
    let kind = precision
        .map(|precision| format!("{precision}-precision "))
        .unwrap_or_default();
    series.name = format!("{kind}peak ({})", device.as_deref().unwrap_or(stem));
}

/// Every row fills every option, so only those that its routine takes are kept.
fn describe_routine(series: &mut Series, sweep: &Sweep) -> String {
    let routine = sweep.setting("function").to_lowercase();
    set(series, "routine", Some(&routine));
    let Some(parts) = ROUTINE.captures(&routine) else {
        return routine;
    };
    let precision = match &parts[1] {
        "h" => "half",
        "s" | "c" => "single",
        _ => "double",
    };
    set(series, labels::PRECISION, Some(precision));
    let operation = &parts[2];
    let has_side = ["symm", "hemm", "trmm", "trsm"].contains(&operation);
    let has_triangle = ["sy", "sb", "sp", "h", "t"]
        .iter()
        .any(|kind| operation.starts_with(kind));
    let mut name = vec![routine.clone()];
    for (option, applies) in [("side", has_side), ("uplo", has_triangle)] {
        if applies {
            let value = sweep.setting(option).to_lowercase();
            set(series, option, Some(&value));
            name.push(value);
        }
    }
    if operation == "gemm" {
        let initials = ["transa", "transb"]
            .iter()
            .filter_map(|option| sweep.setting(option).chars().next());
        name.push(initials.collect::<String>().to_uppercase());
    }
    name.retain(|part| !part.is_empty());
    name.join(" ")
}

struct Library {
    name: String,
    version: Option<String>,
}

fn describe_library(series: &mut Series, sweep: &Sweep, label: &str, path: &str) -> Library {
    let mut library = sweep.setting("library").to_lowercase();
    let nearest = [label]
        .into_iter()
        .chain(path.rsplit(['/', '\\']))
        .find(|part| LIBRARY.is_match(part));
    let named: Vec<&str> = LIBRARY
        .find_iter(nearest.unwrap_or_default())
        .map(|name| name.as_str())
        .collect();
    if let Some(other) = named
        .first()
        .filter(|_| library == DEFAULT_LIBRARY && !named.contains(&DEFAULT_LIBRARY))
    {
        series.warnings.push(format!(
            "The library column says {library}, but the label or the path says {other}."
        ));
        library = (*other).to_owned();
    }
    let releases = RELEASE
        .captures_iter(path)
        .chain(RELEASE.captures_iter(label));
    let version = releases
        .filter(|release| release[1] == library)
        .last()
        .map(|release| release[2].to_owned());
    set(series, "library", Some(&library));
    set(series, "version", version.as_deref());
    Library {
        name: library,
        version,
    }
}

/// The one word that looks like a model, in capitals so that all files spell it alike.
fn model_in(text: &str) -> Option<String> {
    let mut models = words(text).filter(|word| {
        MODEL
            .captures(word)
            .is_some_and(|parts| !NOT_MODELS.contains(&&parts[1]))
    });
    let first = models.next()?;
    models
        .all(|other| other == first)
        .then(|| first.to_uppercase())
}

fn device_folder(path: &str) -> Option<String> {
    let folder = RELEASE.captures_iter(path).last()?.get(3)?.as_str();
    let is_source_tree = ["doc", "src", "build", "bin", "results"].contains(&folder);
    model_in(folder).or_else(|| (!is_source_tree).then(|| folder.replace('_', " ").to_uppercase()))
}
