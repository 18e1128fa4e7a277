// An OpenID Connect provider with one user, whose pages submit themselves. Arguments: its port, and the client's origin.
import Provider from "oidc-provider";

const [port, client] = process.argv.slice(2);
const submit = "<script>document.forms[0].requestSubmit(document.querySelector('button'))</script>";
let lookups = 0;

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{
    client_id: "wiki",
    client_secret: "a secret: with + and %",
    redirect_uris: [`${client}/oidc/callback`],
    post_logout_redirect_uris: [`${client}/goodbye`],
    grant_types: ["authorization_code", "refresh_token"],
  }],
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  // The name changes at each look-up, which shows a page that its session was refreshed.
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, name: `${++lookups}` }),
  }),
  pkce: { required: () => true },
  issueRefreshToken: () => true,
  rotateRefreshToken: true,
  ttl: { AccessToken: 1 },
  // So that a slow machine can still use so short a token.
  clockTolerance: 120,
  features: {
    rpInitiatedLogout: {
      logoutSource(context, form) {
        context.body = `${form}<button form="op.logoutForm" name="logout" value="yes"></button>${submit}`;
      },
    },
  },
});

provider.use(async (context, next) => {
  await next();
  if (context.method !== "GET" || !context.path.startsWith("/interaction/")) return;
  const fill = "<script>for (const input of document.querySelectorAll('input[required]')) input.value = 'ann'</script>";
  context.body = context.body.replace(/@import [^;]*;/g, "") + fill + submit;
});
provider.on("grant.error", (_, error) => console.log(`refused: ${error.error_detail ?? error.message}`));
provider.listen(port, "127.0.0.1", () => console.log("listening"));
