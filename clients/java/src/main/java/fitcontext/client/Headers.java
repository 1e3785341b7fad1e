package fitcontext.client;

import io.grpc.Metadata;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import java.util.Map;
import java.util.function.Supplier;

/** What goes with each call: the request's size, the token, and the trace that the caller is in. */
final class Headers {
    private static final boolean HAS_OPENTELEMETRY = hasOpenTelemetry();

    private Headers() {}

    static Metadata.Key<String> key(String name) {
        return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
    }

    static Metadata forCall(int requestBytes, Supplier<String> token) {
        var headers = new Metadata();
        // A server with no room says so before the upload.
        headers.put(key("fitcontext-request-bytes"), String.valueOf(requestBytes));
        if (token != null) {
            String secret = token.get().strip();
            // gRPC would drop such a header, and write it to the log.
            if (secret.isEmpty() || secret.chars().anyMatch(character -> character <= ' ' || character > '~')) {
                throw FitContextException.of("UNAUTHENTICATED", "the token must be one word of ASCII", Map.of(), null);
            }
            headers.put(key("authorization"), "Bearer " + secret);
        }
        if (HAS_OPENTELEMETRY) {
            Trace.inject(headers);
        }
        return headers;
    }

    private static boolean hasOpenTelemetry() {
        try {
            Class.forName("io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator");
            return true;
        } catch (ClassNotFoundException absent) {
            return false;
        }
    }

    /** A class of its own, so that it is loaded only in an application that has OpenTelemetry. */
    private static final class Trace {
        static void inject(Metadata headers) {
            W3CTraceContextPropagator.getInstance()
                    .inject(Context.current(), headers, (carrier, name, value) -> carrier.put(key(name), value));
        }
    }
}
