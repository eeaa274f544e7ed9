//! Gives each source file its language, its flags and its compiler.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::slice::from_ref;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::Request;
use super::error::Result;
use crate::back::Target;
use crate::front::toolchain::{CompileCommand, Compiler, Compilers, Defaults, Failure, Flags};
use crate::source::Language;

pub struct Configuration {
    pub language: Language,
    pub flags: Flags,
    pub compiler: Arc<Compiler>,
    /// Nothing has named a compiler.
    pub is_usual: bool,
}

pub struct Configurator<'r> {
    request: &'r Request,
    /// The commands in `CC` and `CXX`.
    environment: [CompileCommand; 2],
    usual: [OnceLock<Vec<PathBuf>>; 2],
    compilers: Compilers,
    notices: Mutex<BTreeSet<String>>,
}

impl<'r> Configurator<'r> {
    pub fn new(request: &'r Request, here: &Path) -> Result<Self> {
        let mut notices = BTreeSet::new();
        let mut environment = |language| -> Result<CompileCommand> {
            let command = Defaults::of_environment(language, here)?;
            let suspect = command.program.as_ref().filter(|_| request.target == Some(Target::Sycl));
            let Some(program) = suspect.filter(|program| lacks_openmp(program)) else {
                return Ok(command);
            };
            notices.insert(format!(
                "`{}` has no OpenMP, so the system's compiler takes its place",
                program.display()
            ));
            Ok(CompileCommand::default())
        };
        Ok(Configurator {
            request,
            environment: [environment(Language::C)?, environment(Language::Cxx)?],
            usual: Default::default(),
            compilers: Compilers::default(),
            notices: Mutex::new(notices),
        })
    }

    /// `by_name` is the language that the file's name gives, and `listed` its entry in the database.
    pub fn configure(
        &self,
        by_name: Language,
        listed: Option<&CompileCommand>,
    ) -> Result<Configuration> {
        let named = |language| self.request.defaults(language).named.as_ref();
        let command = listed.or(named(by_name)).unwrap_or(&self.environment[by_name as usize]);
        let language = self.request.language.or(command.language).unwrap_or(by_name);
        let mut flags = command.flags.clone();
        if let (Some(_), Some(named)) = (listed, named(language)) {
            flags.overlay(&named.flags);
        }
        flags.overlay(&self.request.defaults(language).flags);
        flags.overlay(&self.request.flags);
        // One set of flags may serve both languages.
        let is_foreign = |it: &String| {
            it.starts_with("-std=") && it.contains("++") != (language == Language::Cxx)
        };
        flags.options.retain(|option| !is_foreign(option));
        let insisted = named(language).or(named(by_name)).and_then(|it| it.program.as_ref());
        let compiler = match insisted {
            Some(program) => self.compilers.ask(program, language, &flags)?,
            None => self.first_that_answers(command.program.as_ref(), language, &flags)?,
        };
        let is_usual = insisted.is_none() && command.program.is_none();
        Ok(Configuration { language, flags, compiler, is_usual })
    }

    /// The compiler that builds a program with MPI unless another is named.
    pub fn mpi_wrapper(&self, language: Language, flags: &Flags) -> Option<Arc<Compiler>> {
        let wrapper = if language == Language::C { "mpicc" } else { "mpicxx" };
        self.compilers.ask(wrapper.as_ref(), language, flags).ok()
    }

    pub fn into_notices(self) -> BTreeSet<String> {
        self.notices.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// A database may come from another machine, or name a compiler such as `nvcc`.
    fn first_that_answers(
        &self,
        wanted: Option<&PathBuf>,
        language: Language,
        flags: &Flags,
    ) -> Result<Arc<Compiler>> {
        let mut unusable = None;
        if let Some(program) = wanted {
            match self.compilers.ask(program, language, flags) {
                Ok(compiler) => return Ok(compiler),
                Err(failure) if self.works(program, language, &[]) => return Err(failure.into()),
                Err(failure) => unusable = Some(failure),
            }
        }
        let must_offload = self.request.target == Some(Target::OmpOffload);
        let usual =
            self.usual[language as usize].get_or_init(|| Defaults::usual(language, must_offload));
        let mut rejection = None;
        for program in self.environment[language as usize].program.iter().chain(usual) {
            let mut flags = Cow::Borrowed(flags);
            if unusable.is_some() && !self.works(program, language, &flags.options) {
                let is_known = |option: &String| self.works(program, language, from_ref(option));
                flags.to_mut().options.retain(is_known);
            }
            match self.compilers.ask(program, language, &flags) {
                Ok(compiler) => {
                    let instead = |why| format!("{why}; `{}` is asked instead", program.display());
                    self.note(unusable.map(instead));
                    return Ok(compiler);
                }
                Err(failure @ Failure::Rejects(..)) => rejection = rejection.or(Some(failure)),
                Err(Failure::Absent(..) | Failure::Unreadable(_)) => {}
            }
        }
        if let (None, Some(rejection)) = (&unusable, rejection) {
            return Err(rejection.into());
        }
        let why = unusable.map_or("no compiler was found".into(), |failure| failure.to_string());
        self.note(Some(format!(
            "{why}; gcc 12 on a 64-bit Linux is assumed, with the standard headers alone \
             (name a compiler with --cc and --cxx)"
        )));
        Ok(Arc::new(Compiler::assumed(language, flags)))
    }

    fn works(&self, program: &Path, language: Language, options: &[String]) -> bool {
        let flags = Flags { options: options.to_vec(), ..Flags::default() };
        self.compilers.ask(program, language, &flags).is_ok()
    }

    fn note(&self, notice: Option<String>) {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).extend(notice);
    }
}

/// A SYCL environment may set `CC` and `CXX` to compilers that were packaged without OpenMP.
fn lacks_openmp(program: &Path) -> bool {
    let words = ["-fopenmp", "-include", "omp.h", "-E", "-x", "c", "/dev/null"];
    Command::new(program).args(words).output().is_ok_and(|done| !done.status.success())
}
