// Prints, for each request, whether a receiver that follows Outpost's guide would accept it.
const { createHmac, timingSafeEqual } = require("node:crypto");

function verifies({ secret, body, headers }) {
  const [version, offered] = headers["x-outpost-signature"].split("=");
  const mac = Buffer.from(createHmac("sha256", secret).update(body).digest("hex"));
  const isMac = (text) => text.length === mac.length && timingSafeEqual(Buffer.from(text), mac);
  return version === "v0" && offered.split(",").some(isMac);
}

console.log(JSON.stringify(JSON.parse(process.argv[2]).requests.map(verifies)));
