FROM scratch
COPY busybox /bin/
ENV PATH=/bin
CMD ["busybox", "sleep", "inf"]
