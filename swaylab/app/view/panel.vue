<template>
  <div ref="box" class="panel" @click="clicked" @change="changed" @submit.prevent="submitted"></div>
</template>

<script>
// Shows HTML from the server, and sends back what the user does with it. The HTML is never
// compiled as a template. It is patched in place, so that focus and half-typed text survive.
module.exports = {
  mounted() {
    window.actionsSent = window.actionsSent || this.content.answered;
    this.update();
    if (window.innerWidth < 800) {
      this.$refs.box.querySelectorAll("details.folds-when-narrow").forEach((d) => (d.open = false));
    }
  },
  watch: {
    content() { this.update(); },
  },
  methods: {
    send(action, values) {
      for (const panel of document.querySelectorAll(".panel")) panel.setAttribute("aria-busy", true);
      this.act({ action, values, number: ++window.actionsSent });
    },
    clicked(event) {
      const target = event.target.closest("[data-action]:not(form)");
      // What a first click brings up must not be hit by the second of a double click.
      if (target && (event.detail < 2 || target.hasAttribute("data-repeats"))) {
        this.send(target.dataset.action, JSON.parse(target.dataset.values || "{}"));
      }
    },
    changed(event) {
      const field = event.target;
      if (field.type === "file") {
        this.upload(field);
      } else if (field.hasAttribute("data-chooses")) {
        const values = field.selectedOptions[0].dataset.values;
        this.send("choose", values ? JSON.parse(values) : { [field.name]: field.value });
      }
    },
    submitted(event) {
      const entries = [...new FormData(event.target)].filter(([, value]) => !(value instanceof File));
      this.send(event.target.dataset.action, Object.fromEntries(entries));
    },
    async upload(field) {
      const file = field.files[0];
      if (!file) return;
      const address = "/swaylab/upload?name=" + encodeURIComponent(file.name);
      let problem = "";
      try {
        const response = await fetch(address, { method: "PUT", body: file });
        const text = await response.text();
        if (response.ok) field.form.elements[field.dataset.into].value = text;
        else problem = text;
      } catch (error) {
        problem = file.name + " could not be sent. Give its path instead.";
      }
      field.value = "";
      if (problem) this.send("tell", { text: problem });
      else field.form.requestSubmit();
    },
    update() {
      const { markup, answered, query } = this.content;
      if (answered < window.actionsSent) return; // It would undo a choice that is on its way.
      this.$refs.box.removeAttribute("aria-busy");
      if (query !== null) history.replaceState(history.state, "", "?" + query);
      if (markup !== this.shown) {
        const wanted = document.createElement("template");
        wanted.innerHTML = this.shown = markup;
        this.patchChildren(this.$refs.box, wanted.content);
      }
      for (const list of this.$refs.box.querySelectorAll("select[data-chooses]")) {
        const chosen = list.querySelector("option[selected]");
        if (chosen) chosen.selected = true;
      }
    },
    patchChildren(parent, wanted) {
      let present = parent.firstChild;
      for (const child of [...wanted.childNodes]) {
        let match = present;
        if (child.id) {
          while (match && match.id !== child.id) match = match.nextSibling;
        } else if (match && (match.id || match.nodeName !== child.nodeName)) {
          match = null;
        }
        if (!match) {
          parent.insertBefore(child, present);
          continue;
        }
        while (match.previousSibling && present !== match) {
          present = present.nextSibling;
          present.previousSibling.remove();
        }
        present = match.nextSibling;
        this.patch(match, child);
      }
      while (present) {
        const next = present.nextSibling;
        present.remove();
        present = next;
      }
    },
    patch(node, wanted) {
      if (node.nodeType !== Node.ELEMENT_NODE) {
        if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
        return;
      }
      // A field keeps what the user has put in it until the server's own value changes.
      const newValue = node.getAttribute("value") !== wanted.getAttribute("value");
      for (const { name } of [...node.attributes]) {
        if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
      }
      for (const { name, value } of wanted.attributes) {
        const folded = name === "open" && !wanted.hasAttribute("data-stays-open");
        if (!folded && node.getAttribute(name) !== value) node.setAttribute(name, value);
      }
      if (node.nodeName === "INPUT" && newValue) node.value = wanted.value;
      this.patchChildren(node, wanted);
    },
  },
};
</script>
