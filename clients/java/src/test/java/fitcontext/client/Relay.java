package fitcontext.client;

import fitcontext.v1.ContextServiceGrpc;
import fitcontext.v1.FitContextRequest;
import fitcontext.v1.FitContextResponse;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;

/** Passes FitContext calls on to a real server. It records them, and can fail or hold them instead. */
final class Relay extends ContextServiceGrpc.ContextServiceImplBase implements ServerInterceptor, AutoCloseable {
    final List<Metadata> headers = new CopyOnWriteArrayList<>();
    final List<FitContextRequest> requests = new CopyOnWriteArrayList<>();
    final Queue<Status> faults = new ConcurrentLinkedQueue<>();
    volatile boolean isSilent;
    volatile Deadline lastDeadline;

    private final ManagedChannel upstream;
    private final Server server;

    Relay(String target) throws IOException {
        upstream = Grpc.newChannelBuilder(target, InsecureChannelCredentials.create()).build();
        server = NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", 0))
                .addService(this)
                .intercept(this)
                .build()
                .start();
    }

    String address() {
        return "127.0.0.1:" + server.getPort();
    }

    FitContextRequest lastRequest() {
        return requests.getLast();
    }

    @Override
    public <Q, R> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, R> call, Metadata sent, ServerCallHandler<Q, R> next) {
        headers.add(sent);
        return next.startCall(call, sent);
    }

    @Override
    public void fitContext(FitContextRequest request, StreamObserver<FitContextResponse> answer) {
        requests.add(request);
        lastDeadline = Context.current().getDeadline();
        if (!faults.isEmpty()) {
            answer.onError(faults.remove().asException());
        } else if (!isSilent) {
            ContextServiceGrpc.newStub(upstream).fitContext(request, answer);
        }
    }

    @Override
    public void close() {
        server.shutdownNow();
        upstream.shutdownNow();
    }
}
