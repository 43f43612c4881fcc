#pragma once

#include <string_view>

namespace warpfit::instructions {

// Instructions that are spelled alike: braces list choices.
//
// The signature gives the result, then the inputs a, b, c and e. T and S are the first and second type in the
// spelling, W is twice T, p a predicate, u any 32 bits, and n a small number. In a body, @ stands for the
// spelling, d is the result, q a second one, and g and s are addresses in global and shared memory.
struct Family {
  std::string_view spellings;
  std::string_view signature;
  std::string_view body{};
};

inline constexpr Family families[] = {
    {"{add,sub,min,max,div,rem,mul.lo,mul.hi}.{s,u}{16,32,64}", "TTT"},
    {"{mad.lo,mad.hi,sad}.{s,u}{16,32,64}", "TTTT"},
    {"mul.wide.{s,u}{16,32}", "WTT"},
    {"mad.wide.{s,u}{16,32}", "WTTW"},
    {"{add,sub}.sat.s32", "TTT"},
    {"mad.hi.sat.s32", "TTTT"},
    {"mul24.{lo,hi}.{s,u}32", "TTT"},
    {"mad24.{lo,hi}.{s,u}32", "TTTT"},
    {"{abs,neg}.s{16,32,64}", "TT"},
    {"{dp4a,dp2a.lo,dp2a.hi}.{s,u}32.{s,u}32", "uuuu"},
    {"{add,sub}c.u32", "TTTTT", "{add,sub}.cc.u32 d, a, b; @ d, c, e;"},
    {"{add,sub}c.cc.u64", "TTTTT", "{add,sub}.cc.u64 d, a, b; @ d, c, e; addc.u64 d, d, a;"},
    {"madc.{lo,hi}.cc.{s,u}{32,64}", "TTTTT",
     "add.cc.u32 t, 0xffffffff, i; @ d, a, b, c; addc.u32 t, 0, 0; setp.ne.u32 q, t, 0;"},

    {"{and,or,xor}.{b16,b32,b64,pred}", "TTT"},
    {"{not,cnot}.b{16,32,64}", "TT"},
    {"{shl.b,shr.s,shr.u}{16,32,64}", "TTn"},
    {"{popc,clz}.b{32,64}", "uT"},
    {"brev.b{32,64}", "TT"},
    {"bfind{,.shiftamt}.{s,u}{32,64}", "uT"},
    {"bfe.{s,u}{32,64}", "TTnn"},
    {"bfi.b{32,64}", "TTTnn"},
    {"shf.{l,r}.{wrap,clamp}.b32", "TTTn"},
    {"bmsk.{wrap,clamp}.b32", "Tnn"},
    {"szext.{wrap,clamp}.{s,u}32", "TTn"},
    {"fns.b32", "TTnn", "and.b32 b, b, 31; and.b32 c, c, 15; sub.s32 c, c, 8; @ d, a, b, c;"},
    {"prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "TTTT"},
    {"lop3.b32", "TTTT", "@ d, a, b, c, {0x1b,0x96,0xe8};"},
    {"selp.{b16,b32,f64}", "TTTp"},
    {"slct{.b32.s32,.b64.f32,.ftz.b16.f32}", "TTTS"},

    {"{add,sub,mul}{,.rz,.rm,.rp}{.f32,.ftz.f32,.sat.f32,.f64}", "TTT"},
    {"fma.{rn,rz,rm,rp}{.f32,.ftz.f32,.sat.f32,.f64}", "TTTT"},
    {"div.{rn,rz,rm,rp}{.f32,.ftz.f32,.f64}", "TTT"},
    {"{rcp,sqrt}.{rn,rz,rm,rp}{.f32,.ftz.f32,.f64}", "TT"},
    {"{abs,neg}{.f32,.ftz.f32,.f64,.f16,.ftz.f16,.f16x2,.bf16,.bf16x2}", "TT"},
    {"{min,max}{,.NaN,.xorsign.abs}{.f32,.f16,.bf16x2}", "TTT"},
    {"{min,max}{.ftz.f32,.f64,.ftz.f16x2}", "TTT"},
    {"copysign.f{32,64}", "TTT"},
    {"testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64}", "pT"},
    {"{add,sub,mul}{.f16,.ftz.f16,.sat.f16,.f16x2,.bf16,.bf16x2}", "TTT"},
    {"fma.rn{.f16,.ftz.f16,.sat.f16,.relu.f16,.f16x2,.bf16,.relu.bf16,.bf16x2}", "TTTT"},

    {"{sin,cos,lg2,ex2,rcp,sqrt,rsqrt}.approx{,.ftz}.f32", "TT"},
    {"div.{approx,full}{,.ftz}.f32", "TTT"},
    {"{rcp.approx.ftz,rsqrt.approx.ftz,rsqrt.approx}.f64", "TT"},
    {"{tanh.approx.f32,tanh.approx.f16,tanh.approx.bf16,ex2.approx.f16,ex2.approx.ftz.bf16}", "TT"},

    {"setp.{eq,ne,lt,le,gt,ge}.{s16,u16,s32,u32,s64,u64}", "pTT"},
    {"setp.{lo,ls,hi,hs}.u32", "pTT"},
    {"setp.{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}.{f32,f64,f16,bf16}", "pTT"},
    {"setp.lt.ftz.{f32,f16}", "pTT"},
    {"setp.le.{and,or,xor}.{s32,f32}", "pTTp", "@ d|q, a, b, !c;"},
    {"setp.gt.{f16x2,bf16x2}", "pTT", "@ d|q, a, b;"},
    {"set.ge.{u32.s64,f32.f32,s32.f64,f16.f16,u32.f16,f16x2.f16x2,u32.f16x2,bf16x2.bf16x2}", "TSS"},

    {"cvt.{s,u}{8,16,32,64}.{s,u}{8,16,32,64}", "TS"},
    {"cvt.sat.{s8,u8,s16,u16}.{s,u}{32,64}", "TS"},
    {"cvt.sat.{s32.u32,u32.s32,s32.s64,u32.u64,s64.u64,u64.s64}", "TS"},
    {"cvt.{rn,rz,rm,rp}.{f16,bf16,f32,f64}.{s,u}{16,32,64}", "TS"},
    {"cvt.rn.{f16,f32,f64}.{s,u}8", "TS"},
    {"cvt.{rni,rzi,rmi,rpi}.{s,u}{16,32,64}.{f16,bf16,f32,f64}", "TS"},
    {"cvt.rzi.{s,u}8.{f16,f32,f64}", "TS"},
    {"cvt.{rmi,rpi}.ftz.{s32,f32}.f32", "TS"},
    {"cvt.{rni,rzi,rmi,rpi}.{f16.f16,bf16.bf16,f32.f32,f64.f64}", "TS"},
    {"cvt.{rn,rz,rm,rp}.{f16.f32,f16.f64,bf16.f32,bf16.f64,f32.f64,ftz.f32.f64,ftz.f16.f32}", "TS"},
    {"cvt.{f32.f16,f64.f16,f32.bf16,f64.bf16,f64.f32,ftz.f64.f32,ftz.f32.f32,rn.f16.bf16,rn.bf16.f16}", "TS"},
    {"cvt.{sat.f32.f32,sat.f64.f64,rn.sat.f32.f64,rn.sat.f16.f32,rn.sat.f32.s32}", "TS"},
    {"cvt.rn.{relu,satfinite}.{f16,bf16}.f32", "TS"},
    {"cvt.{rn,rz}.{f16x2,bf16x2}.f32", "TSS"},
    {"cvt.{rna,rn,rz}.tf32.f32", "TS"},
    {"cvt.rn.satfinite.{e4m3x2,e5m2x2}.f32", "TSS"},
    {"cvt.rn.{satfinite.e4m3x2.f16x2,satfinite.e5m2x2.f16x2,f16x2.e4m3x2,f16x2.e5m2x2}", "TS"},

    {"{add,min,max}.{s,u}16x2", "uuu"},
    {"{min,max}.relu.{s32,s16x2}", "uuu"},
    {"{vadd,vsub,vabsdiff,vmin,vmax}.{s32.s32.s32,u32.u32.u32,s32.u32.s32,u32.s32.u32}{,.sat}", "uuu"},
    {"{vadd,vsub}.{s32.s32.s32,u32.u32.u32}{,.sat}.add", "uuuu", "@ d, {a,a.b1}, b.h1, c;"},
    {"vabsdiff.{s32.s32.s32,u32.u32.u32}{,.sat}.{add,min,max}", "uuuu", "@ d, {a,a.b1}, b.h1, c;"},
    {"{vadd,vsub}.{s32.s32.u32,u32.u32.s32}", "uuuu", "@ d.{b0,b2,h0}, a.h0, b.b3, c;"},
    {"{vshl,vshr}.{s32.s32,u32.u32,s32.u32,u32.s32}.u32{,.sat}.{clamp,wrap}", "uun"},
    {"{vshl,vshr}.u32.u32.u32.clamp.add", "uunu"},
    {"vmad.{s32.s32.s32,u32.u32.u32,s32.u32.s32}{,.po}{,.sat}{,.shr7,.shr15}", "uuuu",
     "@ d, {a,a.h1}, b, c;"},
    {"vmad.s32.s32.u32{,.sat}{,.shr7}", "uuuu", "@ d, {-a.h0,a.b1}, {-b.b2,b}, c;"},
    {"vmad.u32.u32.s32{,.sat}", "uuuu", "@ d, a.h1, b.b0, -c;"},
    {"vset.{s32.s32,u32.s32}.{eq,ne,lt,le,gt,ge}", "uuu"},
    {"vset.u32.u32.lt.{add,min,max}", "uuuu", "@ d, a.b0, b.b1, c;"},
    {"{vadd,vsub,vavrg,vabsdiff,vmin,vmax}{2,4}.{s32.s32.s32,u32.u32.u32,s32.u32.s32}{,.sat,.add}", "uuuu"},
    {"vsub2.u32.s32.u32{,.sat,.add}", "uuuu", "@ d.{h0,h1,h10}, a.h21, b.h03, c;"},
    {"vsub4.u32.s32.u32{,.sat,.add}", "uuuu", "@ d.{b1,b20,b3210}, a.b7031, b.b2266, c;"},
    {"vset{2,4}.{s32.s32,u32.u32}.{eq,ne,lt,le,gt,ge}{,.add}", "uuuu"},

    {"atom.{add.u32,min.s32,min.u32,max.s32,inc.u32,dec.u32,and.b32,or.b32,xor.b32,exch.b32,add.f32,add."
     "noftz.f16x2,add.noftz.bf16x2}",
     "TTT", "st.b32 [{g,s}], a; @ d, [{g,s}], b; ld.b32 a, [{g,s}]; mad.lo.u32 d, d, 3, a;"},
    {"atom.{add.u64,min.s64,max.u64,xor.b64,exch.b64,add.f64}", "TTT",
     "st.b64 [{g,s}], a; @ d, [{g,s}], b; ld.b64 a, [{g,s}]; mad.lo.u64 d, d, 3, a;"},
    {"atom.add.noftz.{f16,bf16}", "TTT", "st.b16 [g], a; @ d, [g], b; ld.b16 d, [g];"},
    {"atom.cas.b32", "TTTT", "st.b32 [{g,s}], a; @ d, [{g,s}], b, c; ld.b32 d, [{g,s}];"},

    {"shfl.sync.{up,down,bfly,idx}.b32", "TTn", "@ d|q, a, b, {0,31,5,0x181f,0x1800,0x1003}, -1;"},
    {"vote.sync.{all,any,uni}.pred", "pp", "and.b32 t, i, 28; shl.b32 t, 15, t; @ d, a, t;"},
    {"vote.sync.ballot.b32", "up", "@ d, !a, -1;"},
    {"match.any.sync.b{32,64}", "uT", "@ d, a, -1;"},
    {"match.all.sync.b{32,64}", "uT", "and.b32 t, i, 28; shl.b32 t, 15, t; @ d|q, a, t;"},
    {"redux.sync.{add.s32,min.s32,min.u32,max.s32,max.u32,and.b32,or.b32,xor.b32}", "TT", "@ d, a, -1;"},
    {"bar.red.popc.u32", "up", "@ d, 0, a;"},
    {"bar.red.{and,or}.pred", "pp", "@ d, 1, a;"},
};

}  // namespace warpfit::instructions
