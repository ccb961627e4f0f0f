//! Where runs are: in memory, in a store, or with a coordinator. All three are reached by the gRPC API.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use archipel::internal::{Link, Local, Session, registry, send_files};
use archipel_coordinator::engine::files;
use archipel_coordinator::service::Options;
use archipel_coordinator::store::{Intent, Store, Submission};
use archipel_core::input::Source;
use archipel_proto::{
    ChangedProgram, ExportFormat, ExportRunRequest, ExportTable, ExtendRunRequest, GetRunRequest,
    ListRunsRequest, ReportRunsRequest, Run, SteerRunRequest, Steering, SubmitRequest,
};
use archipel_worker::dial::Dialer;
use archipel_worker::evaluator::Offer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tonic::Status;

use crate::errors::{of_command, of_status};
use crate::spec::Spec;
use crate::worker::Worker;

/// How often a wait lets Python see Ctrl-C.
const TICK: Duration = Duration::from_millis(50);

/// Drives `$call`, which uses the session, with the GIL released.
macro_rules! wait {
    ($py:ident, $place:ident, $call:expr) => {{
        let reply: Result<_, Status> = block_on($py, &$place.runtime, async { $call })?;
        reply.map_err(|status| of_status(&$place.session, &status))
    }};
}

#[pyclass(module = "archipel._engine")]
pub struct Place {
    session: Session,
    runtime: Runtime,
}

#[pymethods]
impl Place {
    #[staticmethod]
    fn memory(py: Python) -> PyResult<Self> {
        py.detach(|| Self::here(Options::in_memory()))
    }

    #[staticmethod]
    fn store(py: Python, folder: PathBuf, create: bool) -> PyResult<Self> {
        let intent = if create { Intent::Create } else { Intent::Use };
        py.detach(|| {
            Self::here(Options { store: folder, intent, lease: Duration::MAX, is_alone: true })
        })
    }

    #[staticmethod]
    fn has_store(folder: PathBuf) -> bool {
        Store::exists(&folder)
    }

    #[staticmethod]
    fn coordinator(
        address: &str,
        token: Option<&str>,
        authority: Option<Vec<u8>>,
    ) -> PyResult<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let dialer =
            Dialer::new(address, token, authority).map_err(|error| of_command(error.into()))?;
        Ok(Self { session: runtime.block_on(async { Session::remote(dialer) }), runtime })
    }

    /// Adds a worker that plays the spec's simulator, or starts its program, on so many threads.
    fn add_threads(&mut self, spec: &Spec, threads: u32) -> PyResult<()> {
        let local = self.local()?;
        let offers = Offer::new(&spec.checked.problem, &spec.folder).into_iter().collect();
        local.compute(threads, local.alone_with(offers)).map_err(of_command)
    }

    fn add_worker(
        &mut self,
        spec: &Spec,
        is_concurrent: bool,
        takes_rounds: bool,
    ) -> PyResult<Worker> {
        spec.program()?;
        Worker::connect(
            &self.local()?.coordinator,
            spec.checked.clone(),
            is_concurrent,
            takes_rounds,
        )
    }

    /// The spec with what a run in this store has learnt.
    fn with_prior(&mut self, py: Python, spec: &Spec, run: &str) -> PyResult<Spec> {
        let coordinator = self.local()?.coordinator.clone();
        let checked = wait!(py, self, Ok(coordinator.with_prior_of(run.parse()?, &spec.checked)?))?;
        Ok(Spec { checked: checked.into(), folder: spec.folder.clone() })
    }

    /// Returns the run's status. With `keeps_folder`, `archipel resume` finds its program again.
    fn submit(
        &mut self,
        py: Python,
        spec: &Spec,
        earlier: Option<String>,
        keeps_folder: bool,
    ) -> PyResult<String> {
        if let Link::Local(local) = &self.session.link {
            let (coordinator, checked) = (local.coordinator.clone(), (*spec.checked).clone());
            let folder = keeps_folder.then(|| spec.folder.clone());
            let run = wait!(py, self, {
                let from = earlier.map(|run| run.parse()).transpose()?;
                Ok(coordinator.submit(checked, &Submission { request_key: None, folder, from })?)
            })?;
            return self.status(py, run.to_string(), 0.0);
        }
        let request = SubmitRequest {
            spec: spec.checked.to_toml(),
            files: Some(files(&spec.checked)),
            from: earlier.unwrap_or_default(),
            ..SubmitRequest::default()
        };
        self.upload(py, spec)?;
        wait!(py, self, Ok(json(self.session.client.submit(request).await?.into_inner().run)))
    }

    /// Every run's status, the oldest first.
    fn runs(&mut self, py: Python) -> PyResult<Vec<String>> {
        wait!(py, self, {
            let (mut stream, mut all) =
                (self.session.client.list_runs(ListRunsRequest {}).await?.into_inner(), Vec::new());
            while let Some(reply) = stream.message().await? {
                all.push(json(reply.run));
            }
            Ok(all)
        })
    }

    /// While the run goes on, it first waits up to `seconds` for its end.
    fn status(&mut self, py: Python, run: String, seconds: f64) -> PyResult<String> {
        let (request, patience) = (
            GetRunRequest { id: run, ..GetRunRequest::default() },
            Duration::from_secs_f64(seconds),
        );
        wait!(py, self, {
            if let Link::Local(Local { coordinator, .. }) = &self.session.link {
                let (run, mut checkpoints) = (request.id.parse()?, coordinator.checkpoints());
                // This process lets go of a run when its end is stored.
                if !patience.is_zero()
                    && (coordinator.owns(run) || coordinator.status(run)?.state.is_open())
                {
                    _ = tokio::time::timeout(patience, checkpoints.changed()).await;
                }
                return Ok(json(Some(coordinator.status(run)?.into())));
            }
            tokio::time::sleep(patience).await;
            Ok(json(self.session.client.get_run(request).await?.into_inner().run))
        })
    }

    /// The run's resolved spec.
    fn spec(&mut self, py: Python, run: String) -> PyResult<String> {
        let request = GetRunRequest { id: run, ..GetRunRequest::default() };
        let text =
            wait!(py, self, Ok(self.session.client.get_run(request).await?.into_inner().spec))?;
        let document = Source::new("the run's spec", &text).read_toml(|root| Ok(root.value));
        Ok(document.map_err(|error| of_command(error.into()))?.to_string())
    }

    /// Whether another process computes a run of this store.
    fn is_claimed(&mut self, py: Python, run: &str) -> PyResult<bool> {
        let Link::Local(Local { coordinator, .. }) = &self.session.link else { return Ok(false) };
        wait!(py, self, {
            let run = run.parse()?;
            Ok(coordinator.read(|store| Ok(store.is_claimed(run)))?)
        })
    }

    /// Goes on with the spec's program.
    fn resume(&mut self, py: Python, run: String, spec: &Spec, same_scores: bool) -> PyResult<()> {
        self.upload(py, spec)?;
        let (problem, hashes) = (
            spec.checked.problem_settings.to_value().to_string(),
            spec.checked.bundle.hashes.clone(),
        );
        self.steer(py, run, Steering::Resume, Some(ChangedProgram { problem, hashes, same_scores }))
    }

    fn pause(&mut self, py: Python, run: String) -> PyResult<()> {
        self.steer(py, run, Steering::Pause, None)
    }

    fn cancel(&mut self, py: Python, run: String) -> PyResult<()> {
        self.steer(py, run, Steering::Cancel, None)
    }

    /// Each of `changes` is KEY=VALUE.
    fn extend(&mut self, py: Python, run: String, changes: Vec<String>) -> PyResult<()> {
        let request = ExtendRunRequest { id: run, overrides: changes };
        wait!(py, self, self.session.client.extend_run(request).await.map(drop))
    }

    /// As JSON lines.
    fn evaluations(&mut self, py: Python, run: String) -> PyResult<Vec<u8>> {
        let (table, format) = (ExportTable::Evaluations.into(), ExportFormat::Jsonl.into());
        let request = ExportRunRequest { id: run, table, format, details: true };
        wait!(py, self, {
            let (mut stream, mut lines) =
                (self.session.client.export_run(request).await?.into_inner(), Vec::new());
            while let Some(piece) = stream.message().await? {
                lines.extend(piece.data);
            }
            Ok(lines)
        })
    }

    fn report(&mut self, py: Python, run: String) -> PyResult<String> {
        let request = ReportRunsRequest { ids: vec![run] };
        wait!(py, self, Ok(self.session.client.report_runs(request).await?.into_inner().html))
    }

    /// Stops computing here, and pauses the runs. They can still be read.
    fn stop(&mut self, py: Python) -> PyResult<()> {
        let Link::Local(local) = &mut self.session.link else { return Ok(()) };
        py.detach(|| local.close()).map_err(of_command)
    }

    /// Lets go of the store, which cannot be read afterwards.
    fn close(&mut self, py: Python) -> PyResult<()> {
        let stopped = self.stop(py);
        if let Link::Local(local) = &self.session.link {
            py.detach(|| local.coordinator.release_store());
        }
        stopped
    }
}

impl Place {
    fn here(options: Options) -> PyResult<Self> {
        let session = Session::local(Local::open(options, &registry()).map_err(of_command)?);
        // With no sockets it has no file open, however many results are kept.
        Ok(Self { session, runtime: Builder::new_current_thread().enable_time().build()? })
    }

    fn local(&mut self) -> PyResult<&mut Local> {
        match &mut self.session.link {
            Link::Local(local) => Ok(local),
            Link::Remote(_) => Err(PyValueError::new_err("a coordinator has workers of its own")),
        }
    }

    fn upload(&mut self, py: Python, spec: &Spec) -> PyResult<()> {
        wait!(
            py,
            self,
            send_files(&mut self.session, &spec.checked.problem, &spec.folder, |_| {}).await
        )
    }

    fn steer(
        &mut self,
        py: Python,
        id: String,
        steering: Steering,
        changed_program: Option<ChangedProgram>,
    ) -> PyResult<()> {
        let request = SteerRunRequest { id, steering: steering.into(), changed_program };
        wait!(py, self, self.session.client.steer_run(request).await.map(drop))
    }
}

fn json(run: Option<Run>) -> String {
    run.unwrap_or_default().json
}

fn block_on<T: Send>(
    py: Python,
    runtime: &Runtime,
    call: impl Future<Output = T> + Send,
) -> PyResult<T> {
    let mut call = pin!(call);
    loop {
        match py.detach(|| runtime.block_on(async { tokio::time::timeout(TICK, &mut call).await }))
        {
            Ok(reply) => return Ok(reply),
            Err(_) => py.check_signals()?,
        }
    }
}
