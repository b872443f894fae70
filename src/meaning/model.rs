//! Runs the model, which turns a text into a vector.

use std::path::Path;
use std::sync::Arc;

use rten::{ModelOptions, RunOptions, ShapeInferenceMode, ThreadPool, Value, op_registry};

use super::files::{VOCABULARY, WEIGHTS};
use super::tokens::Tokenizer;
use super::vector::{DIMENSIONS, Vector};
use crate::session::{Error, Result};
use crate::threads;

pub struct Model {
    network: rten::Model,
    tokenizer: Tokenizer,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the model cannot be run: {cause}"))
}

impl Model {
    /// Nothing is parsed before its hash has proved right.
    pub fn load(folder: &Path) -> Result<Self> {
        // The linker leaves out the operators that are not named here.
        #[rustfmt::skip]
        let operators = op_registry!(
            Add, Cast, Concat, DequantizeLinear, Div, DynamicQuantizeLinear, Erf, Gather, MatMul,
            MatMulInteger, Mul, Pow, ReduceMean, Reshape, Shape, Slice, Softmax, Sqrt, Sub,
            Transpose, Unsqueeze
        );
        let mut options = ModelOptions::with_ops(operators);
        // Unless the weights are packed now, every text pays for that. Inferring shapes gains nothing.
        options.prepack_weights(true).shape_inference(ShapeInferenceMode::Off);
        let (network, tokenizer) = threads::beside(
            || options.load(WEIGHTS.read_from(folder)?).map_err(failed),
            || serde_json::from_slice(&VOCABULARY.read_from(folder)?).map_err(failed),
        );
        Ok(Self { network: network?, tokenizer: tokenizer? })
    }

    /// Texts go one at a time: in a batch they are rounded together, and would sway each other.
    pub fn embed(&self, text: &str, pool: &Arc<ThreadPool>) -> Result<Vector> {
        let tokens = self.tokenizer.encode(text);
        let count = tokens.len();
        let node = |name| self.network.node_id(name).map_err(failed);
        let input = |name, values: Vec<i32>| -> Result<_> {
            Ok((node(name)?, Value::from_shape([1, count], values).map_err(failed)?.into()))
        };
        let inputs = vec![
            input("input_ids", tokens)?,
            input("attention_mask", vec![1; count])?,
            input("token_type_ids", vec![0; count])?,
        ];
        let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
        let ran = self.network.run_n(inputs, [node("last_hidden_state")?], Some(options));
        let [states] = ran.map_err(failed)?;
        let (_, states) = states.into_shape_vec::<f32, 3>().map_err(failed)?;
        Ok(Vector::mean(states.as_chunks::<DIMENSIONS>().0.iter().copied()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Known {
        text: String,
        tokens: Vec<i32>,
        vector: Vec<f32>,
    }

    #[test]
    #[ignore = "needs the model in LIBRARIAN_MODEL, and the output of .ci/reference.py in LIBRARIAN_REFERENCE"]
    fn tokens_and_vectors_are_those_of_the_reference() {
        let variable = |name| std::env::var(name).unwrap();
        let model = Model::load(variable("LIBRARIAN_MODEL").as_ref()).unwrap();
        let known = std::fs::read(variable("LIBRARIAN_REFERENCE")).unwrap();
        let known: Vec<Known> = serde_json::from_slice(&known).unwrap();
        let pool = Arc::new(ThreadPool::with_num_threads(1));
        assert!(known.len() > 5);
        for Known { text, tokens, vector } in known {
            assert_eq!(model.tokenizer.encode(&text), tokens, "{text}");
            let ours = model.embed(&text, &pool).unwrap();
            let cosine: f32 = ours.0.iter().zip(vector).map(|(a, b)| a * b).sum();
            // Two runtimes round the 8-bit steps differently.
            assert!((0.99..1.001).contains(&cosine), "{cosine}: {text}");
        }
    }
}
