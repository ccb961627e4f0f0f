//! The algebra of a Gaussian process (Rasmussen and Williams, "Gaussian Processes for Machine
//! Learning", 2006, algorithm 2.1). The kernel is its user's.

/// Four sums side by side, which a CPU adds at once. Their order is fixed, so all CPUs agree.
/// `parts::matrix` adds in another order, which released digests depend on.
#[inline]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

/// Matérn's kernel with ν = 5/2, at a squared distance in length scales.
#[inline]
pub fn matern(square: f64) -> f64 {
    let r = (5.0 * square.max(0.0)).sqrt();
    (1.0 + r + r * r / 3.0) * libm::exp(-r)
}

/// A share of each point's variance that is taken for noise, which keeps rounding harmless.
const JITTER: f64 = 1e-13;

/// Cholesky's factor `L` of the covariances of some points, row by row up to the diagonal.
pub struct Process {
    rows: Vec<Vec<f64>>,
}

impl Process {
    /// `covariance` is asked for each pair once, the later point first.
    pub fn new(points: usize, covariance: impl Fn(usize, usize) -> f64) -> Self {
        let mut process = Self { rows: Vec::with_capacity(points) };
        for point in 0..points {
            let others = process.whiten((0..point).map(|other| covariance(point, other)).collect());
            process.push(others, covariance(point, point));
        }
        process
    }

    /// Adds a point, given its [whitened](Self::whiten) covariances and its variance. Returns the
    /// deviation that the others leave it.
    pub fn push(&mut self, mut whitened: Vec<f64>, variance: f64) -> f64 {
        let left = (variance - dot(&whitened, &whitened)).max(0.0);
        let deviation =
            (left + JITTER * variance * (1 + self.rows.len()) as f64).sqrt().max(1e-150);
        whitened.push(deviation);
        self.rows.push(whitened);
        deviation
    }

    /// `L⁻¹ values`
    pub fn whiten(&self, mut values: Vec<f64>) -> Vec<f64> {
        for (at, row) in self.rows.iter().enumerate() {
            values[at] = (values[at] - dot(&row[..at], &values)) / row[at];
        }
        values
    }

    /// Each point's weight in a prediction, which is the sum of its covariances times these.
    pub fn weights(&self, values: Vec<f64>) -> Vec<f64> {
        let mut weights = self.whiten(values);
        for (at, row) in self.rows.iter().enumerate().rev() {
            let weight = weights[at] / row[at];
            weights[..at].iter_mut().zip(row).for_each(|(other, cell)| *other -= weight * cell);
            weights[at] = weight;
        }
        weights
    }

    /// Minus the log likelihood of these values, with the kernel's size at its best.
    pub fn misfit(&self, values: Vec<f64>) -> f64 {
        let whitened = self.whiten(values);
        0.5 * whitened.len() as f64 * libm::log(dot(&whitened, &whitened).max(1e-300))
    }

    /// The rest of it, which is the same for all values.
    pub fn complexity(&self) -> f64 {
        self.rows.iter().enumerate().map(|(at, row)| libm::log(row[at])).sum()
    }
}
