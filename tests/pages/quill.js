// A rich editor. `#state` shows the text of Quill's own model.
import Quill from "quill";

const app = document.getElementById("app");
const [editor, state] = ["div", "pre"].map((tag) => app.appendChild(document.createElement(tag)));
const quill = new Quill(editor);
quill.root.style.whiteSpace = "pre-wrap";
state.id = "state";
quill.on("text-change", () => {
  state.textContent = JSON.stringify({ text: quill.getText() });
});
quill.setText("First draft\nSecond line");
