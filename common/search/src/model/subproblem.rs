//! Minimises a quadratic within a box, under quadratic constraints, by the augmented Lagrangian method
//! with projected Newton steps (Nocedal and Wright, "Numerical Optimization", 2006, section 17.4).

use crate::model::cholesky::Cholesky;
use crate::model::matrix::{add_scaled, dot};
use crate::model::quadratic::Quadratic;

/// The weight of the constraints in each round. They and the objective have slopes of about 1.
const PENALTIES: [f64; 8] = [1e1, 1e1, 1e2, 1e2, 1e3, 1e4, 1e4, 1e5];
const NEWTON_STEPS: usize = 12;

/// The step, and each constraint's multiplier. The constraints are to be at most 0; where they cannot
/// all be, it comes as near as it can. `bounds` include 0.
pub fn solve(
    objective: &Quadratic,
    constraints: &[Quadratic],
    bounds: &[(f64, f64)],
) -> (Vec<f64>, Vec<f64>) {
    let (mut x, mut multipliers) = (vec![0.0; bounds.len()], vec![0.0; constraints.len()]);
    for penalty in PENALTIES {
        let lagrangian = Lagrangian { objective, constraints, multipliers: &multipliers, penalty };
        for _ in 0..NEWTON_STEPS {
            let Some(next) = lagrangian.step(&x, bounds) else { break };
            x = next;
        }
        multipliers = lagrangian.forces(&x).collect();
    }
    (x, multipliers)
}

struct Lagrangian<'a> {
    objective: &'a Quadratic,
    constraints: &'a [Quadratic],
    multipliers: &'a [f64],
    penalty: f64,
}

impl Lagrangian<'_> {
    /// How hard each constraint pushes back.
    fn forces(&self, x: &[f64]) -> impl Iterator<Item = f64> {
        let pairs = self.constraints.iter().zip(self.multipliers);
        pairs.map(move |(constraint, multiplier)| {
            (multiplier + self.penalty * constraint.at(x)).max(0.0)
        })
    }

    fn at(&self, x: &[f64]) -> f64 {
        self.objective.at(x)
            + self.forces(x).map(|force| force * force).sum::<f64>() / (2.0 * self.penalty)
    }

    /// `None` if it finds nothing lower.
    fn step(&self, x: &[f64], bounds: &[(f64, f64)]) -> Option<Vec<f64>> {
        let (mut gradient, mut hessian) =
            (self.objective.gradient_at(x), self.objective.hessian.clone());
        for (constraint, force) in
            self.constraints.iter().zip(self.forces(x)).filter(|(_, force)| *force > 0.0)
        {
            let normal = constraint.gradient_at(x);
            add_scaled(&mut gradient, force, &normal);
            hessian.add(force, &constraint.hessian);
            hessian.add_outer(self.penalty, &normal);
        }
        let is_held = |at: usize, slope: f64| {
            x[at] <= bounds[at].0 && slope > 0.0 || x[at] >= bounds[at].1 && slope < 0.0
        };
        let mut free: Vec<usize> = (0..x.len()).filter(|&at| !is_held(at, gradient[at])).collect();
        let direction = loop {
            let downhill: Vec<f64> = free.iter().map(|&at| -gradient[at]).collect();
            let steepness = dot(&downhill, &downhill).sqrt();
            (steepness > 1e-9).then_some(())?;
            // The damping keeps a step about as short as the box, and makes a saddle a bowl.
            let dampings =
                std::iter::successors(Some(1e-4 * steepness), |damping| Some(8.0 * damping));
            let direction = dampings.take(30).find_map(|damping| {
                let mut part = hessian.part(&free);
                part.add_identity(damping);
                Some(Cholesky::of(&part, 1e-14)?.solve(downhill.clone()))
            })?;
            let before = free.len();
            let mut steps = direction.iter();
            free.retain(|&at| steps.next().is_some_and(|step| !is_held(at, -step)));
            if free.len() == before {
                break direction;
            }
        };
        let room = |(&at, &step): (&usize, &f64)| {
            if step > 0.0 { (bounds[at].1 - x[at]) / step } else { (bounds[at].0 - x[at]) / step }
        };
        let to_wall = free
            .iter()
            .zip(&direction)
            .filter(|(_, step)| **step != 0.0)
            .map(room)
            .fold(1.0, f64::min);
        let longest = direction.iter().fold(1.0, |most: f64, step| most.max(step.abs() / 2.0));
        let shorter =
            std::iter::successors(Some(to_wall * (1.0 + 1e-12)), |length| Some(length / 3.0));
        let value = self.at(x);
        [1.0 / longest].into_iter().chain(shorter).take(20).find_map(|length| {
            let mut next = x.to_vec();
            for (&at, step) in free.iter().zip(&direction) {
                next[at] = (x[at] + length * step).clamp(bounds[at].0, bounds[at].1);
            }
            (self.at(&next) < value).then_some(next)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::matrix::Matrix;

    fn quadratic(value: f64, gradient: [f64; 2], curvature: f64) -> Quadratic {
        Quadratic { value, gradient: gradient.into(), hessian: Matrix::scalar(2, curvature) }
    }

    #[test]
    fn it_finds_the_corner_of_a_disc_and_a_wall() {
        let (downhill, disc) =
            (quadratic(0.0, [-1.0, -1.0], 0.0), quadratic(-0.25, [0.0, 0.0], 2.0));
        let (x, multipliers) = solve(&downhill, &[disc], &[(-1.0, 0.3), (-1.0, 1.0)]);
        assert!(x[0] == 0.3 && (x[1] - 0.4).abs() < 1e-8, "{x:?}");
        assert!((multipliers[0] - 1.25).abs() < 1e-4, "{multipliers:?}");
    }

    #[test]
    fn out_of_reach_a_constraint_comes_before_the_objective() {
        let (objective, far) = (quadratic(0.0, [1.0, 0.5], 1.0), quadratic(5.0, [-1.0, 0.0], 0.0));
        let (x, _) = solve(&objective, &[far], &[(-1.0, 1.0); 2]);
        assert!(x[0] == 1.0 && (x[1] + 0.5).abs() < 1e-3, "{x:?}");
    }
}
