// Controlled inputs, whose state React alone owns. `#state` shows that state.
import { useState } from "react";
import { createRoot } from "react-dom/client";

function Form() {
  const [state, setState] = useState({ name: "Old", day: "", time: "", size: "s", agreed: false, code: "", note: "" });
  const bind = (key, clean = (value) => value) => ({
    value: state[key],
    onChange: (event) => setState({ ...state, [key]: clean(event.target.value) }),
  });
  return (
    <>
      <input aria-label="Name" {...bind("name")} />
      <input aria-label="Day" type="date" {...bind("day")} />
      <input aria-label="Time" type="time" {...bind("time")} />
      <input aria-label="Code" {...bind("code", (value) => value.toUpperCase())} />
      <input aria-label="Frozen" value="ice" onChange={() => {}} />
      <textarea aria-label="Note" {...bind("note")} />
      <select aria-label="Size" {...bind("size")}>
        <option value="s">Small</option>
        <option value="l">Large</option>
      </select>
      <select aria-label="Fixed size" value="s" onChange={() => {}}>
        <option value="s">Small</option>
        <option value="l">Large</option>
      </select>
      <input
        aria-label="Agreed"
        type="checkbox"
        checked={state.agreed}
        onChange={(event) => setState({ ...state, agreed: event.target.checked })}
      />
      <input aria-label="Stuck" type="checkbox" checked={false} onChange={() => {}} />
      <pre id="state">{JSON.stringify(state)}</pre>
    </>
  );
}

createRoot(document.getElementById("app")).render(<Form />);
