"""reference.py MODEL_FOLDER: prints tokens and vectors as the model's usual libraries make them."""

import importlib
import json
import sys

# They are installed for this script alone, so the type checker does not know them.
numpy, onnxruntime, tokenizers = map(
    importlib.import_module, ["numpy", "onnxruntime", "tokenizers"]
)

TEXTS = [
    "login without a password",
    "Passkeys or magic links",
    "",
    "fn parseHTTPResponse(raw: &[u8]) -> Result<Vec<String>, io::Error> { todo!() } // $5 ^ ~x",
    "Crème brûlée in İstanbul, STRAßE, ΟΔΟΣ, naïve façade \u2014 “quoted” … ½ ﬁn",
    "東京で価格を決めた。がぎぐ 定价方案\uff0c한국어 текст עברית हिन्दी",
    "tab\there\r\nnul\0 esc\x1b[31m zero\u200bwidth\u00a0space\u2028line \ufffd \ue000 \x85 🎉 done",
    "x" * 101 + " " + "ab" * 50,
    "The migration failed because the index was locked. " * 40,
]


def main(folder: str) -> None:
    tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    model = onnxruntime.InferenceSession(f"{folder}/model_quantized.onnx")
    known = []
    for text in TEXTS:
        tokens = tokenizer.encode(text).ids
        ids = numpy.array([tokens])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = model.run(None, inputs)[0][0].mean(axis=0)
        vector = mean / numpy.linalg.norm(mean)
        known.append({"text": text, "tokens": tokens, "vector": vector.tolist()})
    print(json.dumps(known))


if __name__ == "__main__":
    main(sys.argv[1])
