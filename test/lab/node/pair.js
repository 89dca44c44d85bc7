// One of two services: "serve PORT" answers, and "call PORT" makes ten calls, of which two fail.
const http = require("node:http");
const { logs } = require("@opentelemetry/api-logs");

const [role, port] = process.argv.slice(2);

function get(path) {
  return new Promise((resolve) => http.get(`http://127.0.0.1:${port}${path}`, (response) => response.resume().on("end", resolve)));
}

async function call() {
  for (let i = 0; i < 10; i++) {
    await get(i < 2 ? "/bad" : "/good");
  }
  logs.getLogger("pair").emit({ body: "called" });
  console.log("ready");
  setInterval(() => {}, 60_000); // its telemetry has yet to be sent
}

if (role === "serve") {
  const server = http.createServer((request, response) => response.writeHead(request.url === "/bad" ? 500 : 200).end());
  server.listen(port, "127.0.0.1", () => console.log("ready"));
} else {
  call();
}
