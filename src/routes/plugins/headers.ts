import fp from 'fastify-plugin';
import helmet from 'helmet';

const [SELF, NONE] = [["'self'"], ["'none'"]];

const setHeaders = helmet({
  strictTransportSecurity: false,
  // These are for Internet Explorer, Flash and a filter that browsers have dropped.
  xDownloadOptions: false,
  xPermittedCrossDomainPolicies: false,
  xXssProtection: false,
  // Under no-referrer, Firefox gives the page's own posts the origin "null", as the Fetch standard says.
  referrerPolicy: { policy: 'same-origin' },
  contentSecurityPolicy: {
    useDefaults: false,
    directives: {
      defaultSrc: NONE,
      scriptSrc: SELF,
      styleSrc: SELF,
      imgSrc: [...SELF, 'data:'],
      connectSrc: SELF,
      workerSrc: SELF,
      manifestSrc: SELF,
      formAction: SELF,
      baseUri: NONE,
      frameAncestors: NONE,
    },
  },
});

export const securityHeaders = fp(async (http) => {
  // Most requests are hooks, and a browser shows the reply to a POST only if it came from one of our own forms.
  http.addHook('onRequest', (request, reply, done) =>
    request.method === 'POST' ? done() : setHeaders(request.raw, reply.raw, () => done()),
  );
});
