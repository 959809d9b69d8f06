// Web components, each with its controls in a shadow root. `#state` shows the components' own values.
import "@shoelace-style/shoelace/dist/components/button/button.js";
import "@shoelace-style/shoelace/dist/components/checkbox/checkbox.js";
import "@shoelace-style/shoelace/dist/components/dialog/dialog.js";
import "@shoelace-style/shoelace/dist/components/input/input.js";
import "@shoelace-style/shoelace/dist/components/option/option.js";
import "@shoelace-style/shoelace/dist/components/radio/radio.js";
import "@shoelace-style/shoelace/dist/components/radio-group/radio-group.js";
import "@shoelace-style/shoelace/dist/components/select/select.js";
import "@shoelace-style/shoelace/dist/components/switch/switch.js";

const app = document.getElementById("app");
app.innerHTML = `
  <link rel="stylesheet" href="/modules/@shoelace-style/shoelace/dist/themes/light.css">
  <sl-input id="name" label="Name"></sl-input>
  <sl-select id="size" label="Size"><sl-option value="s">Small</sl-option><sl-option value="l">Large</sl-option></sl-select>
  <sl-select id="extras" label="Extras" multiple value="milk">
    <sl-option value="milk">Milk</sl-option><sl-option value="sugar">Sugar</sl-option>
  </sl-select>
  <sl-checkbox id="agreed">Agreed</sl-checkbox>
  <sl-switch id="alerts">Alerts</sl-switch>
  <sl-radio-group id="speed" label="Speed"><sl-radio value="slow">Slow</sl-radio><sl-radio value="fast">Fast</sl-radio></sl-radio-group>
  <sl-button id="help">Help</sl-button>
  <sl-dialog label="About"><sl-button>Got it</sl-button></sl-dialog>
  <pre id="state"></pre>`;

function showState() {
  const fields = [...app.querySelectorAll("[id]:not(pre, sl-button)")];
  const state = Object.fromEntries(fields.map((field) => [field.id, field.checked ?? field.value]));
  document.getElementById("state").textContent = JSON.stringify(state);
}
app.addEventListener("sl-input", showState);
document.getElementById("help").addEventListener("click", () => app.querySelector("sl-dialog").show());
