//! Counts a few edges of a graph, and works out the others.
//!
//! What flows into a vertex flows out again, so the edges of a spanning tree follow from the rest
//! (Knuth's method). The tree takes the edges that would cost most to count.

/// Where control is while it is not in the graph.
pub const OUTSIDE: usize = 0;

#[derive(Debug, Clone, Copy)]
pub struct Arc {
    pub from: usize,
    pub to: usize,
    /// Of counting it.
    pub cost: f64,
}

/// For each arc, whether it needs a counter.
pub fn to_be_counted(vertices: usize, arcs: &[Arc]) -> Vec<bool> {
    let mut order = Vec::from_iter(0..arcs.len());
    order.sort_by(|a, b| arcs[*b].cost.total_cmp(&arcs[*a].cost));
    let mut leaders = Vec::from_iter(0..vertices);
    let mut is_counted = vec![false; arcs.len()];
    for index in order {
        let from = leader(&mut leaders, arcs[index].from);
        let to = leader(&mut leaders, arcs[index].to);
        is_counted[index] = from == to;
        leaders[from] = to;
    }
    is_counted
}

fn leader(leaders: &mut [usize], mut vertex: usize) -> usize {
    while leaders[vertex] != vertex {
        leaders[vertex] = leaders[leaders[vertex]];
        vertex = leaders[vertex];
    }
    vertex
}

/// The flow along each arc. `arrivals` is what came to each vertex by no arc.
///
/// A thread that is killed inside the graph leaves some arcs off by one, and none below 0.
pub fn solve(arcs: &[Arc], counted: &[Option<u64>], arrivals: &[u64]) -> Vec<u64> {
    let mut flows = Vec::from_iter(counted.iter().map(|flow| flow.map(i128::from)));
    let mut surplus = Vec::from_iter(arrivals.iter().map(|count| i128::from(*count)));
    let mut open = vec![Vec::new(); arrivals.len()];
    for (index, arc) in arcs.iter().enumerate() {
        if let Some(flow) = flows[index] {
            surplus[arc.from] -= flow;
            surplus[arc.to] += flow;
        } else {
            open[arc.from].push(index);
            open[arc.to].push(index);
        }
    }
    let mut unknowns = Vec::from_iter(open.iter().map(Vec::len));
    let mut pending = Vec::from_iter(0..arrivals.len());
    while let Some(vertex) = pending.pop() {
        if vertex == OUTSIDE || unknowns[vertex] != 1 {
            continue;
        }
        let Some(&index) = open[vertex].iter().find(|arc| flows[**arc].is_none()) else {
            continue;
        };
        let arc = arcs[index];
        let flow = if arc.from == vertex {
            surplus[vertex]
        } else {
            -surplus[vertex]
        };
        flows[index] = Some(flow);
        surplus[arc.from] -= flow;
        surplus[arc.to] += flow;
        for end in [arc.from, arc.to] {
            unknowns[end] -= 1;
            pending.push(end);
        }
    }
    let whole = |flow: Option<i128>| flow.and_then(|it| it.try_into().ok()).unwrap_or(0);
    flows.into_iter().map(whole).collect()
}
