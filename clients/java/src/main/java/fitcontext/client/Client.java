package fitcontext.client;

import fitcontext.v1.ClassifyErrorRequest;
import fitcontext.v1.ClassifyErrorResponse;
import fitcontext.v1.ContextServiceGrpc;
import fitcontext.v1.Estimate;
import fitcontext.v1.EstimateTokensRequest;
import fitcontext.v1.Texts;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.TlsChannelCredentials;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;

/** One connection to a server, to be shared between threads. A call that fails throws {@link FitContextException}. */
public final class Client implements AutoCloseable {
    private final Remote remote;

    private Client(Remote remote) {
        this.remote = remote;
    }

    /** The target is HOST:PORT. Nothing connects until the first call. */
    public static Builder builder(String target) {
        return new Builder(target);
    }

    public Conversation conversation(Options options) {
        return new Conversation(this, remote, options);
    }

    /** Fits one request. In a loop, a {@link #conversation} is faster and keeps the cursor for you. */
    public <T> Fit<T> fit(Request<T> request, Options options) {
        return conversation(options).fit(request);
    }

    public Estimate estimate(Request<?> request, Options options) {
        var conversation = options.template().getConversation().toBuilder();
        var parts = request.split(options.format().messagesKey());
        parts.writeEnvelope(conversation);
        for (int index = 0; index < parts.messages().size(); index++) {
            conversation.addEntries(parts.entry(index));
        }
        return estimate(EstimateTokensRequest.newBuilder().setConversation(conversation));
    }

    /** The tokens of each text, with no overhead. The model or the tokenizer may be null. */
    public List<Integer> estimateTexts(List<String> texts, String model, String tokenizer) {
        var given = Texts.newBuilder()
                .setModel(Objects.requireNonNullElse(model, ""))
                .setTokenizer(Objects.requireNonNullElse(tokenizer, ""));
        texts.forEach(text -> given.addTexts(Surrogates.replaced(text)));
        return estimate(EstimateTokensRequest.newBuilder().setTexts(given)).getEntryTokensList();
    }

    /** Says what a provider's error means. The status is 0 if there was none. */
    public ClassifyErrorResponse classifyError(int httpStatus, String text) {
        var request = ClassifyErrorRequest.newBuilder().setHttpStatus(httpStatus).setText(Surrogates.replaced(text));
        return remote.call(ContextServiceGrpc.getClassifyErrorMethod(), request.build(), remote.newDeadline());
    }

    /** Closes the connection. Calls that are running fail. */
    @Override
    public void close() {
        remote.close();
    }

    private Estimate estimate(EstimateTokensRequest.Builder request) {
        return remote.call(ContextServiceGrpc.getEstimateTokensMethod(), request.build(), remote.newDeadline())
                .getEstimate();
    }

    /** How to reach the server. */
    public static final class Builder {
        private final String target;
        private Duration timeout = Duration.ofSeconds(30);
        private int retries = 5;
        private Supplier<String> token;
        private ChannelCredentials credentials = InsecureChannelCredentials.create();

        private Builder(String target) {
            if (target.isBlank()) {
                throw new IllegalArgumentException("the target is empty: give HOST:PORT");
            }
            this.target = target;
        }

        /** The time for one call, with its retries. 30 seconds by default. */
        public Builder timeout(Duration timeout) {
            if (timeout.isNegative() || timeout.isZero()) {
                throw new IllegalArgumentException("the timeout must be above zero");
            }
            this.timeout = timeout;
            return this;
        }

        /** How often to try again after a lost connection or an overloaded server. 5 by default. */
        public Builder retries(int retries) {
            if (retries < 0) {
                throw new IllegalArgumentException("retries must not be negative");
            }
            this.retries = retries;
            return this;
        }

        /** A bearer token. */
        public Builder token(String token) {
            this.token = token == null ? null : () -> token;
            return this;
        }

        /** A file that holds a bearer token. It is read at each call, so it can be rotated. */
        public Builder tokenFile(Path file) {
            token = new TokenFile(file);
            return this;
        }

        /** TLS that trusts the authorities in a PEM file, or the JVM's own if that is null. */
        public Builder tls(Path caFile) {
            return tls(caFile, null, null);
        }

        /** Mutual TLS. The files are PEM, and the key is unencrypted PKCS #8. */
        public Builder tls(Path caFile, Path certFile, Path keyFile) {
            if ((certFile == null) != (keyFile == null)) {
                throw new IllegalArgumentException("the certificate and its key go together");
            }
            var tls = TlsChannelCredentials.newBuilder();
            try {
                if (caFile != null) {
                    tls.trustManager(caFile.toFile());
                }
                if (certFile != null) {
                    tls.keyManager(certFile.toFile(), keyFile.toFile());
                }
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
            credentials = tls.build();
            return this;
        }

        public Client build() {
            return new Client(new Remote(target, credentials, token, timeout, retries));
        }
    }
}
