//! A few loops of many runs, without reading any run whole. A history needs no more.

use super::{Filter, Kind, Result, Store};
use crate::model::{Labels, Level, Loop, Region, Run, api::Stored, base_name, link::Spot};
use serde::Serialize;
use sqlx::{SqliteConnection, types::Json};
use std::collections::HashMap;

/// Loops this near to a spot are read too, since they may merge or pair with it.
const NEAR_LINES: u32 = 10;
/// A loop that begins further above a spot is not looked at.
const LONGEST_LOOP: u32 = 500;

/// A run's part of the index, ready to insert.
pub(super) struct Index {
    /// The run with one unplaced loop that sums up all of its loops.
    head: String,
    rows: String,
}

#[derive(Serialize)]
struct IndexRow<'a>(
    &'a str,
    u32,
    u32,
    &'a Option<String>,
    &'a Option<String>,
    bool,
    Option<f64>,
    Option<f64>,
    Option<f64>,
    Option<f64>,
    Option<u32>,
    Option<&'a Vec<f64>>,
    &'a Option<String>,
);

impl Index {
    pub fn of(run: &Run) -> Result<Self> {
        let row = |asm: &'_ Loop| -> Option<serde_json::Result<String>> {
            let (file, line) = asm.head()?;
            let last = asm
                .regions
                .iter()
                .filter(|region| region.file == file)
                .map(|region| region.last)
                .fold(line, u32::max);
            let outer = asm.level.is_some_and(Level::has_nested_loops);
            let samples = Some(&asm.samples_s).filter(|samples| !samples.is_empty());
            let gflops = asm.gflops.filter(|_| !asm.gflops_derived);
            let Loop {
                function,
                module,
                wall_time_s,
                max_time_s,
                coverage_pct,
                threads,
                suspect,
                ..
            } = asm;
            Some(serde_json::to_string(&IndexRow(
                base_name(file),
                line,
                last,
                function,
                module,
                outer,
                *wall_time_s,
                *max_time_s,
                *coverage_pct,
                gflops,
                *threads,
                samples,
                suspect,
            )))
        };
        let rows = run
            .loops
            .iter()
            .filter_map(row)
            .collect::<serde_json::Result<Vec<_>>>()?;
        let sum =
            |field: fn(&Loop) -> Option<f64>| run.loops.iter().map(field).sum::<Option<f64>>();
        let threads = run.loops.iter().filter_map(|asm| asm.threads).max();
        let all = Loop {
            wall_time_s: sum(|asm| asm.wall_time_s),
            coverage_pct: sum(|asm| asm.coverage_pct),
            threads,
            ..Loop::default()
        };
        let head = Run {
            wall_time_s: run.wall_time_s,
            profiled_time_s: run.profiled_time_s,
            profiled_time_error_s: run.profiled_time_error_s,
            time_resolution_s: run
                .time_resolution_s
                .or(Some(run.rounding().time_s).filter(|_| !run.loops.is_empty())),
            samples_s: run.samples_s.clone(),
            job: run.job,
            batch: run.batch.clone(),
            measured_at: run.measured_at.clone(),
            loops: vec![all],
            ..Run::default()
        };
        Ok(Self {
            head: serde_json::to_string(&head)?,
            rows: format!("[{}]", rows.join(",")),
        })
    }

    pub async fn store(&self, db: &mut SqliteConnection, run: i64) -> Result<()> {
        sqlx::query("UPDATE runs SET head = ? WHERE id = ?")
            .bind(&self.head)
            .bind(run)
            .execute(&mut *db)
            .await?;
        sqlx::query("DELETE FROM loop_index WHERE run = ?")
            .bind(run)
            .execute(&mut *db)
            .await?;
        let insert = "INSERT INTO loop_index SELECT ?, value ->> 0, value ->> 1, key, value ->> 2, value ->> 3, value ->> 4, value ->> 5,
            value ->> 6, value ->> 7, value ->> 8, value ->> 9, value ->> 10, value ->> 11, value ->> 12 FROM jsonb_each(?)";
        sqlx::query(insert)
            .bind(run)
            .bind(&self.rows)
            .execute(db)
            .await?;
        Ok(())
    }
}

#[derive(sqlx::FromRow)]
struct Indexed {
    run: i64,
    file: String,
    line: u32,
    last: u32,
    function: Option<String>,
    module: Option<String>,
    is_outer: bool,
    wall_time_s: Option<f64>,
    max_time_s: Option<f64>,
    coverage_pct: Option<f64>,
    gflops: Option<f64>,
    threads: Option<u32>,
    samples_s: Option<Json<Vec<f64>>>,
    suspect: Option<String>,
}

pub struct Excerpts {
    heads: Vec<(i64, String, String, String, String)>,
    loops: Vec<Indexed>,
}

impl Store {
    /// The newest runs that fit the filter, each with its loops near the spots.
    pub async fn excerpts(&self, filter: &Filter, spots: &[Spot]) -> Result<Excerpts> {
        let mut query = filter.select(
            Kind::Run,
            "item.id, name, item.labels, head, imported_at",
            filter.limit,
        );
        let heads: Vec<(i64, String, String, String, String)> =
            query.build_query_as().fetch_all(&self.readers).await?;
        let near = sqlx::query_as(
            "SELECT DISTINCT loop_index.* FROM json_each(?1) AS asked CROSS JOIN json_each(?2) AS spot CROSS JOIN loop_index
             WHERE run = asked.value AND file = spot.value ->> 0 AND line BETWEEN spot.value ->> 1 AND spot.value ->> 3 AND last >= spot.value ->> 2",
        );
        let reach = |spot: &'_ Spot| {
            (
                spot.file_name().to_owned(),
                spot.line.saturating_sub(LONGEST_LOOP),
                spot.line.saturating_sub(NEAR_LINES),
                spot.line.saturating_add(NEAR_LINES),
            )
        };
        let near = near
            .bind(Json(heads.iter().map(|head| head.0).collect::<Vec<_>>()))
            .bind(Json(spots.iter().map(reach).collect::<Vec<_>>()));
        Ok(Excerpts {
            loops: near.fetch_all(&self.readers).await?,
            heads,
        })
    }
}

impl Excerpts {
    /// The time of a run's other loops stays with it as one unplaced loop, so that its unlisted time is right.
    pub fn unpack(self) -> Result<Vec<Stored<Run>>> {
        let mut by_run: HashMap<i64, Vec<Loop>> = HashMap::new();
        for indexed in self.loops {
            by_run.entry(indexed.run).or_default().push(indexed.into());
        }
        let unpack =
            |(id, name, labels, head, imported_at): (i64, String, String, String, String)| {
                let mut run = Run {
                    name,
                    labels: serde_json::from_str::<Labels>(&labels)?,
                    ..serde_json::from_str(&head)?
                };
                run.measured_at.get_or_insert(imported_at);
                let own = by_run.remove(&id).unwrap_or_default();
                for rest in &mut run.loops {
                    let less = |all: Option<f64>, field: fn(&Loop) -> Option<f64>| {
                        all.map(|all| (all - own.iter().filter_map(field).sum::<f64>()).max(0.0))
                    };
                    rest.wall_time_s = less(rest.wall_time_s, |asm| asm.wall_time_s);
                    rest.coverage_pct = less(rest.coverage_pct, |asm| asm.coverage_pct);
                }
                run.loops.extend(own);
                Ok(Stored { id, item: run })
            };
        self.heads.into_iter().map(unpack).collect()
    }
}

impl From<Indexed> for Loop {
    fn from(indexed: Indexed) -> Self {
        let Indexed {
            file,
            line,
            last,
            function,
            module,
            is_outer,
            wall_time_s,
            max_time_s,
            coverage_pct,
            gflops,
            threads,
            suspect,
            ..
        } = indexed;
        Self {
            regions: vec![Region {
                file: file.clone(),
                first: line,
                last,
            }],
            file: Some(file),
            line: Some(line),
            level: is_outer.then_some(Level::Outermost),
            samples_s: indexed
                .samples_s
                .map(|samples| samples.0)
                .unwrap_or_default(),
            function,
            module,
            wall_time_s,
            max_time_s,
            coverage_pct,
            gflops,
            threads,
            suspect,
            ..Self::default()
        }
    }
}
