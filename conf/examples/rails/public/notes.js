// Shows notes as they are sent. It speaks Action Cable's protocol itself, so the example needs no JavaScript build.
const cable = new WebSocket(`${location.origin.replace("http", "ws")}/cable`, "actioncable-v1-json");
const identifier = JSON.stringify({ channel: "NotesChannel" });

cable.addEventListener("message", ({ data }) => {
  const { type, message } = JSON.parse(data);
  if (type === "welcome") cable.send(JSON.stringify({ command: "subscribe", identifier }));
  if (type) return;
  const item = document.createElement("li");
  item.textContent = `${message.name}: ${message.text}`;
  document.getElementById("notes").append(item);
});
