package fitcontext.client;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.MessageLite;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ClientInterceptors;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/** Calls to a server: the channel, deadlines, retries, and gRPC's errors as ours. */
final class Remote {
    private static final long FIRST_PAUSE_MILLIS = 100;
    private static final long LONGEST_PAUSE_MILLIS = 2000;

    private final String target;
    private final ManagedChannel channel;
    private final Supplier<String> token;
    private final Duration timeout;
    private final int retries;

    Remote(String target, ChannelCredentials credentials, Supplier<String> token, Duration timeout, int retries) {
        this.target = target;
        this.token = token;
        this.timeout = timeout;
        this.retries = retries;
        // The default balancing, pick_first, keeps one connection, so that one replica's cache stays warm.
        channel = Grpc.newChannelBuilder(target, credentials)
                .maxInboundMessageSize(Integer.MAX_VALUE)
                .disableRetry()
                .directExecutor()
                .build();
    }

    Deadline newDeadline() {
        return Deadline.after(timeout.toMillis(), MILLISECONDS);
    }

    <Q extends MessageLite, R> R call(MethodDescriptor<Q, R> method, Q request, Deadline deadline) {
        var options = CallOptions.DEFAULT.withDeadline(deadline);
        long pause = FIRST_PAUSE_MILLIS;
        for (int attempt = 0; ; attempt++) {
            if (channel.isShutdown()) {
                throw new IllegalStateException("the client is closed");
            }
            var headers = Headers.forCall(request.getSerializedSize(), token);
            var route = ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(headers));
            try {
                return ClientCalls.blockingUnaryCall(route, method, options, request);
            } catch (StatusRuntimeException failure) {
                // Left alone, gRPC waits up to two minutes before it connects again.
                channel.resetConnectBackoff();
                var error = translated(failure);
                long jittered = (long) (pause * ThreadLocalRandom.current().nextDouble(0.8, 1.2));
                boolean mayRetry = attempt < retries && jittered < deadline.timeRemaining(MILLISECONDS);
                if (!(error instanceof UnavailableException && mayRetry)) {
                    throw error;
                }
                sleep(jittered);
                pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS);
            }
        }
    }

    void close() {
        channel.shutdownNow();
    }

    private FitContextException translated(StatusRuntimeException failure) {
        var status = failure.getStatus();
        var trailers = Objects.requireNonNullElseGet(failure.getTrailers(), Metadata::new);
        String reason = trailers.get(Headers.key("fitcontext-reason"));
        if (reason != null) {
            return FitContextException.of(reason, status.getDescription(), details(trailers), failure);
        }
        boolean callerGaveUp = Thread.currentThread().isInterrupted() || Context.current().isCancelled();
        reason = switch (status.getCode()) {
            case CANCELLED -> callerGaveUp ? "CANCELLED" : "UNAVAILABLE";
            case RESOURCE_EXHAUSTED -> "LIMIT_EXCEEDED"; // gRPC itself refuses a request past the size limit.
            default -> status.getCode().name();
        };
        String message = "no answer from fitcontext at " + target + ": " + status.getDescription();
        if (status.getCause() != null) {
            message += " (" + status.getCause().getMessage() + ")";
        }
        return FitContextException.of(reason, message, Map.of(), failure);
    }

    private static Map<String, String> details(Metadata trailers) {
        String json = Objects.requireNonNullElse(trailers.get(Headers.key("fitcontext-details")), "{}");
        var details = new HashMap<String, String>();
        Json.read(json, JsonNode.class).properties().forEach(it -> details.put(it.getKey(), it.getValue().asText()));
        return details;
    }

    private static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException interruption) {
            Thread.currentThread().interrupt();
            throw FitContextException.of("CANCELLED", "interrupted while waiting to retry", Map.of(), interruption);
        }
    }
}
