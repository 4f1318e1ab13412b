class T:
    link=1.0; anchor=1.0; shape=1.0
    fine=2.0; coarse=5.0; spacing=12.0; links=3; glance=0.16
    slack=0.15; mobile=0.1; kslack=0.3; kangle=0.03; kmobile=0.25
    kweight=0.3; mweight=1.0; drift=0.06; drift0=0.03; keys=True; mirror=True; netw=0.3; shift=0.0; ksupport=0.3;doubt=1.0
    o=1.0; face=.3; kfine=1.4; sub=True
    surprise=40; neta=0.0; soon=0.0; share=0.15; acc=1.0; slip0=0.1; slip=0.04; rho=0.6; ksteps=3
    spacing=9; shift=1.0; drift=.12; glance=0.15
    lm=0
    csteps=8; msupport=.25; weak=.5; dweak=10
    doubt=0; link=2.0; shift=.7; glance=.19
