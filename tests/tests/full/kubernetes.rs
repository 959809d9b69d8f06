//! The manifests before a real kube-apiserver, and a gateway run as they describe it. No pod is started.

use std::{fs::File, process::Command, time::Duration};

use chaperone_tests::{Setup, eventually, free_port, https, postgres::Postgres, process::Running, root, within};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

struct Api {
    port: String,
    servers: [Running; 2],
    folder: TempDir,
}

impl Api {
    async fn start() -> Self {
        assert!(script(&["install"]).status().unwrap().success(), "kube-apiserver could not be installed");
        let (folder, [port, etcd, peer]) = (tempfile::tempdir().unwrap(), [(); 3].map(|()| free_port().to_string()));
        // Its key signs service accounts' tokens.
        https::certify(folder.path());
        let (path, log) = (folder.path().to_str().unwrap(), folder.path().join("log"));
        let servers = [["api", path, &port, &etcd], ["etcd", path, &etcd, &peer]].map(|arguments| {
            Running::spawn(script(&arguments).stderr(File::options().create(true).append(true).open(&log).unwrap()))
        });
        let mut api = Self { port, servers, folder };
        within(Duration::from_secs(180), "kube-apiserver starts", async || {
            let has_exited = api.servers.iter_mut().any(|server| server.0.try_wait().unwrap().is_some());
            assert!(!has_exited, "{}", std::fs::read_to_string(&log).unwrap());
            api.kubectl(&["get", "--raw", "/readyz"]).ok()
        })
        .await;
        api
    }

    fn kubectl(&self, arguments: &[&str]) -> Result<String, String> {
        let mut command = script(&["kubectl", self.folder.path().to_str().unwrap(), &self.port]);
        let output = command.args(arguments).current_dir(root()).output().unwrap();
        let [said, complaint] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        if output.status.success() { Ok(said) } else { Err(complaint) }
    }

    fn only(&self, kind: &str) -> Value {
        self.kubectl(&["get", kind, "-n", "chaperone", "-o", "json"]).unwrap().parse::<Value>().unwrap()["items"][0]
            .take()
    }

    fn admit_pod(&self, spec: &Value) -> Result<String, String> {
        let (pod, file) = (
            json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "one" }, "spec": spec }),
            self.folder.path().join("pod.json"),
        );
        std::fs::write(&file, pod.to_string()).unwrap();
        self.kubectl(&["create", "-n", "chaperone", "--dry-run=server", "-f", file.to_str().unwrap()])
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.servers.iter_mut().for_each(|server| server.end(Signal::KILL));
    }
}

fn script(arguments: &[&str]) -> Command {
    let mut command = Command::new("bash");
    command.arg(root().join("tests/apps/kubernetes.sh")).args(arguments).env("LAB_HOME", root().join("target/lab"));
    command
}

#[tokio::test]
async fn the_api_server_takes_the_manifests_and_their_configuration_runs() {
    let api = Api::start().await;
    api.kubectl(&["apply", "-k", "deploy/kubernetes", "--validate=strict", "--warnings-as-errors"]).unwrap();
    let (mut template, config_map) = (api.only("deployments")["spec"]["template"].take(), api.only("configmaps"));
    for (kind, selector) in [
        ("services", "/spec/selector"),
        ("networkpolicies", "/spec/podSelector/matchLabels"),
        ("poddisruptionbudgets", "/spec/selector/matchLabels"),
    ] {
        assert_eq!(api.only(kind).pointer(selector), Some(&template["metadata"]["labels"]), "{kind}");
    }
    let mut pod = template["spec"].take();
    assert_eq!(pod["volumes"][0]["configMap"]["name"], config_map["metadata"]["name"]);
    api.admit_pod(&pod).unwrap();

    // Only its seccomp profile keeps the pod from the strictest standard.
    api.kubectl(&["label", "namespace", "chaperone", "--overwrite", "pod-security.kubernetes.io/enforce=restricted"])
        .unwrap();
    eventually("the standard is enforced", async || {
        api.admit_pod(&pod).err().filter(|why| why.contains("seccompProfile"))
    })
    .await;
    pod["securityContext"]["seccompProfile"] = json!({ "type": "Localhost", "localhostProfile": "chaperone.json" });
    api.admit_pod(&pod).unwrap();
    drop(api);

    let config: Value = serde_yaml::from_str(config_map["data"]["chaperone.yaml"].as_str().unwrap()).unwrap();
    let container = &pod["containers"][0];
    let drain_minutes: u64 = config["node"]["drain_time"].as_str().unwrap().trim_end_matches('m').parse().unwrap();
    let pause = container["lifecycle"]["preStop"]["sleep"]["seconds"].as_u64().unwrap();
    assert!(pod["terminationGracePeriodSeconds"].as_u64().unwrap() >= pause + drain_minutes * 60 + 30);
    assert_eq!(config["listen"], format!("0.0.0.0:{}", container["ports"][0]["containerPort"]));

    let (postgres, mut node) = (Postgres::start().await, Setup::USUAL.unstarted(json!({ "agents": null })).await);
    node.configure(config);
    node.configure(json!({ "listen": format!("127.0.0.1:{}", node.port), "data_dir": "data" }));
    node.share(&postgres);
    assert_eq!(container["env"][1], json!({ "name": "NODE_URL", "value": "http://$(POD_IP):8115" }));
    node.environment.push(("NODE_URL", node.url("")));
    node.restart().await;
    for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
        assert_eq!(node.get(container[probe]["httpGet"]["path"].as_str().unwrap(), "").await.0 / 100, 2, "{probe}");
    }
    node.session().await.ok("close").await;
}
