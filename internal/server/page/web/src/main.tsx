import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/picture.css";
import "./styles/panel.css";
import { fileSource } from "./data/file";
import { serverSource } from "./data/server";
import { savedTheme, showTheme } from "./theme";
import { App } from "./views/App";

showTheme(savedTheme());
const embedded = document.getElementById("map")?.textContent;
render(<App source={embedded ? fileSource(JSON.parse(embedded)) : serverSource} />, document.getElementById("app")!);
