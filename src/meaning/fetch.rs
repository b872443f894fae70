//! Downloads the model's files.

use std::io::{self, Read};
use std::time::Duration;

use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::files::{MODEL_NAME, ModelFile, REVISION};
use crate::session::{Environment, Error, Progress, Result};

const HUB: &str = "https://huggingface.co";
const PATIENCE: Duration = Duration::from_secs(30);
const ADVICE: &str = "check the network and any proxy, and run `librarian meaning on` again; or \
                      get the files another way, and add `--from DIR`";

/// The folder that the files are fetched from. `HF_ENDPOINT` is the usual way to name a mirror.
pub fn address(environment: &Environment) -> String {
    let hub = environment.var("HF_ENDPOINT").unwrap_or(HUB).trim_end_matches('/');
    format!("{hub}/{MODEL_NAME}/resolve/{REVISION}")
}

/// The file's bytes, once they have proved right.
pub fn download(address: &str, file: &ModelFile, progress: &Progress) -> Result<Vec<u8>> {
    let url = format!("{address}/{}", file.path);
    let failed =
        |cause: &dyn std::fmt::Display| Error::failed(format!("cannot fetch {url}: {cause}"));
    let fetch = || {
        let answer = agent().get(&url).call().map_err(|cause| failed(&cause))?;
        let body = Counted { source: answer.into_body().into_reader(), done: 0, file, progress };
        file.check(file.take(body).map_err(|cause| failed(&cause))?, &url)
    };
    fetch().map_err(|error| error.hint(ADVICE))
}

/// It takes its proxy from the usual variables.
fn agent() -> ureq::Agent {
    // It fails only if it has been installed already.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let system = rustls_native_certs::load_native_certs().certs;
    let roots = match system.is_empty() {
        true => RootCerts::WebPki,
        false => system.iter().map(|root| Certificate::from_der(root).to_owned()).into(),
    };
    let settings = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(roots).build())
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE));
    settings.build().new_agent()
}

struct Counted<'a, R> {
    source: R,
    done: usize,
    file: &'a ModelFile,
    progress: &'a Progress,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.done += count;
        let doing = format!("fetching {}, in kB", self.file.name());
        self.progress.report(&doing, self.done / 1000, self.file.bytes / 1000);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_download_follows_a_redirect_and_reports_its_progress() {
        let body = "weights ".repeat(500);
        let hash = blake3::hash(body.as_bytes()).to_string().leak();
        let file = ModelFile { path: "onnx/toy.onnx", bytes: body.len(), blake3: hash };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}/toy", listener.local_addr().unwrap());
        let answers = [
            "302 Found\r\nLocation: /stored\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
                .into(),
            format!("200 OK\r\nContent-Length: 4000\r\n\r\n{body}"),
        ];
        let server = std::thread::spawn(move || {
            answers.map(|answer| {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                write!(stream, "HTTP/1.1 {answer}").unwrap();
                request[0].clone()
            })
        });
        let (tell, told) = mpsc::channel();
        let progress = Progress::new(move |_, done, total| tell.send((done, total)).unwrap());
        assert_eq!(download(&address, &file, &progress).unwrap(), body.as_bytes());
        assert_eq!(told.try_iter().last(), Some((4, 4)));
        let asked = ["GET /toy/onnx/toy.onnx HTTP/1.1", "GET /stored HTTP/1.1"];
        assert_eq!(server.join().unwrap(), asked);
    }
}
