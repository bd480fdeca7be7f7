// Labelling the samples of to_label.csv, one after another. Answers stay in this browser until they are downloaded.

class Labelling {
  constructor({ key, questions, known }) {
    Object.assign(this, { key, questions, known, input: byId("label"), answers: new Map(), typed: "" });
    this.storage(() => this.load());
    const firstOpen = questions.findIndex((point) => !this.answer(point));
    this.go(firstOpen < 0 ? questions.length : firstOpen);

    byId("label-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.give(this.input.value, 1);
    });
    this.input.addEventListener("input", () => (this.typed = this.input.value));
    this.input.addEventListener("keydown", (event) => this.onKey(event));
    byId("label-back").addEventListener("click", () => this.give(this.input.value, -1));
    byId("download-labels").addEventListener("click", () => downloadCsv("labels.csv", this.rows()));
  }

  // A browser may refuse a local page any storage.
  storage(action) {
    try {
      action();
    } catch {
      byId("not-stored").hidden = false;
    }
  }

  load() {
    for (const [id, name] of JSON.parse(localStorage.getItem(this.key)) ?? []) this.answers.set(id, name);
  }

  answer(point) {
    return this.answers.get(data.ids[point]) ?? "";
  }

  // The labels that were known, then the questions with their answers.
  rows() {
    return [["id", "label"], ...this.known, ...this.questions.map((point) => [data.ids[point], this.answer(point)])];
  }

  classes() {
    const names = new Set(this.rows().slice(1).map(([, name]) => name).filter(Boolean));
    return [...names].sort(new Intl.Collator("en", { numeric: true }).compare);
  }

  // An empty answer skips the sample. One that differs from a class only in case is that class.
  give(text, step) {
    const name = text.trim().replace(/\s+/g, " ");
    const point = this.questions[this.place];
    if (point !== undefined) {
      this.storage(() => this.load()); // another tab may have added answers
      this.answers.delete(data.ids[point]);
      this.answers.set(data.ids[point], this.classes().find((used) => used.toLowerCase() === name.toLowerCase()) ?? name);
      this.storage(() => localStorage.setItem(this.key, JSON.stringify([...this.answers])));
    }
    this.go(Math.min(Math.max(this.place + step, 0), this.questions.length));
    (this.place < this.questions.length ? this.input : byId("download-labels")).focus({ preventScroll: true });
    this.input.select();
  }

  // The arrow keys go through the classes that contain what was typed, first those that start with it.
  onKey(event) {
    if (event.isComposing) return;
    if (event.key === "Enter" && event.shiftKey) {
      event.preventDefault();
      this.give(this.input.value, -1);
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const at = (name) => name.toLowerCase().indexOf(this.typed.trim().toLowerCase());
    const fitting = this.classes().filter((name) => at(name) >= 0).sort((a, b) => Math.sign(at(a)) - Math.sign(at(b)));
    const place = fitting.indexOf(this.input.value);
    if (fitting.length) this.input.value = fitting.at((place < 0 && step < 0 ? -1 : place + step) % fitting.length);
  }

  go(place) {
    const point = this.questions[place];
    const total = this.questions.length;
    const nGiven = this.questions.filter((point) => this.answer(point)).length;
    const isDone = point === undefined;
    Object.assign(this, { place, typed: "" });
    byId("label-progress").textContent = `${isDone ? "That was the last sample" : `Sample ${place + 1} of ${total}`}. ${nGiven} labelled.`;
    Object.assign(byId("label-meter"), { max: total, value: nGiven });
    byId("question").replaceChildren();
    if (isDone) append(byId("question"), "p", { textContent: "Download the labels, or go back to change one." });
    else appendSample(byId("question"), "div", point);
    this.input.value = isDone ? "" : this.answer(point);
    this.input.disabled = byId("label-next").disabled = isDone;
    byId("label-back").disabled = place === 0;
    byId("classes").replaceChildren();
    for (const name of isDone ? [] : this.classes()) {
      append(byId("classes"), "button", { type: "button", textContent: name }).addEventListener("click", (event) => {
        this.give(name, 1);
        if (event.pointerType === "touch") this.input.blur(); // or the keyboard covers the sample
      });
    }
  }
}

if (data.labelling) new Labelling(data.labelling);
