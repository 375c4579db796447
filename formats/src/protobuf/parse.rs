use cadastre_model::Invalid;
use miette::Diagnostic;
use protox::{
    Compiler,
    file::{File, FileResolver, GoogleFileResolver},
};

use super::Schema;
use crate::{Import, json_text::position};

/// The file name of the schema itself. It has no `.proto`, so that no import can clash with it.
const MAIN: &str = "schema";

pub(crate) fn parse(text: &str, imports: &[Import]) -> Result<Schema, Invalid> {
    let main = Import { name: MAIN.into(), text: text.into() };
    let files = Files(std::iter::once(main).chain(imports.iter().cloned()).collect());
    let mut compiler = Compiler::with_file_resolver(files);
    compiler.include_source_info(true).open_file(MAIN).map_err(|error| explain(&error, text))?;
    let file = compiler.descriptor_pool().get_file_by_name(MAIN);
    Ok(Schema { file: file.ok_or_else(|| Invalid("the schema compiled to nothing".into()))? })
}

/// Serves the references and Google's well-known types, and never the file system.
struct Files(Vec<Import>);

impl FileResolver for Files {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        match self.0.iter().find(|file| file.name == name) {
            Some(file) => File::from_source(name, &file.text),
            None => GoogleFileResolver::new().open_file(name),
        }
    }
}

fn explain(error: &protox::Error, text: &str) -> Invalid {
    let reason = Invalid(error.to_string());
    let offset = error.labels().and_then(Iterator::last).map(|label| label.offset());
    match (error.file(), offset) {
        (Some(file), _) if file != MAIN && !error.is_file_not_found() => {
            reason.at(format!("in the reference {file}"))
        }
        (_, offset) => {
            Invalid(format!("{reason} at {}", position(text, offset.unwrap_or(text.len()))))
        }
    }
}
