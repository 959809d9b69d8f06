// Fields bound with `v-model`. `#state` shows Vue's own state.
import { createApp } from "vue/dist/vue.esm-bundler.js";

createApp({
  data: () => ({ state: { name: "Old", lazy: "", count: 0, day: "", size: "s", extras: [] } }),
  template: `
    <input aria-label="Name" v-model="state.name">
    <input aria-label="Lazy" v-model.lazy="state.lazy">
    <input aria-label="Count" type="number" v-model.number="state.count">
    <input aria-label="Day" type="date" v-model="state.day">
    <select aria-label="Size" v-model="state.size"><option value="s">Small</option><option value="l">Large</option></select>
    <label><input type="checkbox" value="milk" v-model="state.extras">Milk</label>
    <pre id="state">{{ JSON.stringify(state) }}</pre>`,
}).mount("#app");
