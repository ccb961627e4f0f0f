//! Named weights, published and our own.

pub struct PresetWeights {
    pub name: &'static str,
    pub summary: &'static str,
    /// The genome, as `--genome` takes it.
    pub json: &'static str,
    /// The numbers of features with which a run plays it beside its winner.
    pub baseline_for: std::ops::RangeInclusive<usize>,
}

pub const PRESETS: [PresetWeights; 9] = [
    PresetWeights {
        name: "dellacherie",
        summary: "Six weights set by hand (Pierre Dellacherie, 2003)",
        json: "[-1, 1, -1, -1, -4, -1]",
        baseline_for: 1..=9,
    },
    PresetWeights {
        name: "el-tetris",
        summary: "The same six features, tuned (Islam El-Ashi, 2011)",
        json: "[-4.500158825082766, 3.4181268101392694, -3.2178882868487753, \
                -9.348695305445199, -7.899265427351652, -3.3855972247263626]",
        baseline_for: 1..=9,
    },
    PresetWeights {
        name: "bcts",
        summary: "Eight features (Thiery and Scherrer, 2009)",
        json: "[-12.63, 6.60, -9.22, -19.77, -13.08, -10.49, -1.61, -24.04]",
        baseline_for: 8..=8,
    },
    PresetWeights {
        name: "dt-10",
        summary: "Nine features, for 10 rows (Gabillon, Ghavamzadeh and Scherrer, 2013)",
        json: "[-2.18, 2.42, -2.17, -3.31, 0.95, -2.22, -0.81, -9.65, 1.27]",
        baseline_for: 9..=usize::MAX,
    },
    PresetWeights {
        name: "dt-20",
        summary: "Nine features, for 20 rows (Gabillon, Ghavamzadeh and Scherrer, 2013)",
        json: "[-2.68, 1.38, -2.41, -6.32, 2.03, -2.71, -0.43, -9.48, 0.89]",
        baseline_for: 9..=usize::MAX,
    },
    // Their games are too long to play beside every winner.
    PresetWeights {
        name: "archipel-10",
        summary: "The rich features, for 10 rows (found by examples/tetris/archipel-10.toml)",
        json: include_str!("presets/archipel-10.json"),
        baseline_for: 0..=0,
    },
    PresetWeights {
        name: "archipel-20",
        summary: "The rich features, for 20 rows (found by examples/tetris/archipel-20.toml)",
        json: include_str!("presets/archipel-20.json"),
        baseline_for: 0..=0,
    },
    PresetWeights {
        name: "archipel-10-v2",
        summary: "The quadratic features, for 10 rows (found by examples/tetris/archipel-10-v2.toml)",
        json: include_str!("presets/archipel-10-v2.json"),
        baseline_for: 0..=0,
    },
    PresetWeights {
        name: "archipel-20-v2",
        summary: "The quadratic features, for 20 rows (found by examples/tetris/archipel-20-v2.toml)",
        json: include_str!("presets/archipel-20-v2.json"),
        baseline_for: 0..=0,
    },
];
